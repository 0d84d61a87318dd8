/** How each of a run's curves is titled, on its own page and in comparisons. */
import type { Axis } from '../../../core/metrics/queries.ts';

export const METRICS = {
  valLoss: { title: 'Validation loss', yLabel: 'Loss (nats/token)' },
  loss: { title: 'Training loss', yLabel: 'Loss (nats/token)' },
  learningRate: { title: 'Learning rate', yLabel: 'Learning rate' },
  gradientNorm: { title: 'Gradient norm', yLabel: 'Before clipping' },
  tokensPerSecond: { title: 'Throughput', yLabel: 'Tokens/s' },
};

export const AXIS_LABELS: Record<Axis, string> = { step: 'Steps', tokens: 'Tokens', seconds: 'Seconds' };

const OWN_SERIES = new Map([
  ['val_loss', METRICS.valLoss],
  ['loss', METRICS.loss],
  ['lr', METRICS.learningRate],
  ['grad_norm', METRICS.gradientNorm],
  ['tokens_per_second', METRICS.tokensPerSecond],
  ['step_ms', { title: 'Time per step', yLabel: 'Milliseconds' }],
]);

/** Only of Anneal's own trainer is it known what a series means, and in which unit. */
export const seriesLabels = (name: string, isOwn: boolean): { title: string; yLabel: string } =>
  (isOwn ? OWN_SERIES.get(name) : undefined) ?? { title: name, yLabel: name };
