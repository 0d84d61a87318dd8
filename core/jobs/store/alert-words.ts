/** The short names of alerts, for a list and for a notification's title. */
import type { Alert } from './alerts.ts';

export const ALERT_LABELS: Record<Alert['kind'], string> = {
  'loss-not-finite': 'NaN loss',
  'gpu-idle': 'Idle GPU',
};
