/** The refusal of a request that contradicts the sweep that exists. */
import { refusal } from '../../system/errors.ts';

export function sweepMismatch(what: string, stored: string, given: string): Error {
  return refusal(
    'sweep-mismatch',
    `The sweep in this folder has ${what} ${stored}, not ${given}, and its trunks cannot serve both.`,
    'Leave that out to add to the sweep, or choose another {setting:out} for a new one.',
  );
}
