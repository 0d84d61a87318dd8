/** How each of a run's curves is titled, on its own page and in comparisons. */
export const METRICS = {
  valLoss: { title: 'Validation loss', yLabel: 'Nats a token' },
  loss: { title: 'Training loss', yLabel: 'Nats a token' },
  learningRate: { title: 'Learning rate', yLabel: 'Rate' },
  gradientNorm: { title: 'Gradient norm', yLabel: 'Before clipping' },
  tokensPerSecond: { title: 'Speed', yLabel: 'Tokens a second' },
};
