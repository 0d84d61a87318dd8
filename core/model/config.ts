/** The shape of a GPT-2 model, and the parameters that follow from it. */

export interface ModelConfig {
  vocabSize: number;
  /** The longest context: the number of learned positions. */
  blockSize: number;
  nLayer: number;
  nHead: number;
  nEmbd: number;
  /** The width of the MLP's hidden layer. */
  nInner: number;
  bias: boolean;
  /** `gelu` is the exact form and `gelu_new` the tanh form, as transformers names them. */
  activation: 'gelu' | 'gelu_new';
  layerNormEpsilon: number;
  /** Whether attention's scores are divided by the root of the head's width, and by the layer's number. */
  scaleByWidth: boolean;
  scaleByDepth: boolean;
  /** Whether the token embedding also scores the next token. */
  tiedHead: boolean;
}

export interface Parameter {
  /** GPT-2's name, without the `transformer.` prefix. */
  name: string;
  shape: number[];
  size: number;
}

/** One array per parameter, by name: weights, gradients, or a moment of the optimizer. */
export type Weights = Record<string, Float32Array>;

/** The model that Anneal trains from scratch. */
export function freshConfig(
  size: Pick<ModelConfig, 'vocabSize' | 'blockSize' | 'nLayer' | 'nHead' | 'nEmbd'>,
): ModelConfig {
  const { vocabSize, blockSize, nLayer, nHead, nEmbd } = size;
  const fixed = { bias: false, activation: 'gelu', layerNormEpsilon: 1e-5 } as const;
  const plain = { scaleByWidth: true, scaleByDepth: false, tiedHead: true };
  return { vocabSize, blockSize, nLayer, nHead, nEmbd, nInner: 4 * nEmbd, ...fixed, ...plain };
}

export const OWN_HEAD = 'lm_head.weight';
export const headName = ({ tiedHead }: ModelConfig): string => (tiedHead ? 'wte.weight' : OWN_HEAD);

export function attentionScale(
  { nEmbd, nHead, scaleByWidth, scaleByDepth }: ModelConfig,
  layer: number,
): number {
  return 1 / ((scaleByWidth ? Math.sqrt(nEmbd / nHead) : 1) * (scaleByDepth ? layer + 1 : 1));
}

/** Every parameter, in a fixed order. Matrices are [in, out], but for the head, which is shaped like `wte.weight`. */
export function parametersOf(config: ModelConfig): Parameter[] {
  const { vocabSize, blockSize, nEmbd, nInner } = config;
  const parameters: Parameter[] = [];
  const add = (name: string, shape: number[]) =>
    parameters.push({ name, shape, size: shape[0] * (shape[1] ?? 1) });
  const addLayer = (name: string, shape: number[]) => {
    add(`${name}.weight`, shape);
    if (config.bias) add(`${name}.bias`, shape.slice(-1));
  };
  add('wte.weight', [vocabSize, nEmbd]);
  add('wpe.weight', [blockSize, nEmbd]);
  for (let layer = 0; layer < config.nLayer; layer++) {
    addLayer(`h.${layer}.ln_1`, [nEmbd]);
    addLayer(`h.${layer}.attn.c_attn`, [nEmbd, 3 * nEmbd]);
    addLayer(`h.${layer}.attn.c_proj`, [nEmbd, nEmbd]);
    addLayer(`h.${layer}.ln_2`, [nEmbd]);
    addLayer(`h.${layer}.mlp.c_fc`, [nEmbd, nInner]);
    addLayer(`h.${layer}.mlp.c_proj`, [nInner, nEmbd]);
  }
  addLayer('ln_f', [nEmbd]);
  if (!config.tiedHead) add(OWN_HEAD, [vocabSize, nEmbd]);
  return parameters;
}

export function parameterCount(config: ModelConfig): number {
  return parametersOf(config).reduce((total, parameter) => total + parameter.size, 0);
}

export function mapParameters<T>(
  config: ModelConfig,
  make: (parameter: Parameter, index: number) => T,
): Record<string, T> {
  return Object.fromEntries(parametersOf(config).map((each, index) => [each.name, make(each, index)]));
}

export function zeroWeights(config: ModelConfig): Weights {
  return mapParameters(config, ({ size }) => new Float32Array(size));
}

/** The name of the first tensor that holds a NaN or an infinity, if any does. */
export function firstBroken(weights: Weights): string | undefined {
  return Object.keys(weights).find((name) => {
    const values = weights[name];
    for (let i = 0; i < values.length; i++) if (!Number.isFinite(values[i])) return true;
    return false;
  });
}
