/** How each of a run's curves is titled, on its own page and in comparisons. */
export const METRICS = {
  valLoss: { title: 'Validation loss', yLabel: 'Loss (nats/token)' },
  loss: { title: 'Training loss', yLabel: 'Loss (nats/token)' },
  learningRate: { title: 'Learning rate', yLabel: 'Learning rate' },
  gradientNorm: { title: 'Gradient norm', yLabel: 'Before clipping' },
  tokensPerSecond: { title: 'Throughput', yLabel: 'Tokens/s' },
};
