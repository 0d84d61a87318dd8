/** The architectures, under transformers' `model_type`, and what follows from a model's config whichever it has. */
import { byName, totalSize, type Network, type Weights } from '../nn/network.ts';
import { STREAM, uniformStream } from '../nn/random.ts';
import type { Architecture, Size } from './architecture.ts';
import { gpt2, type Gpt2Config } from './gpt2.ts';
import { llamaFamily } from './llama.ts';
import type { LlamaConfig } from './llama-config.ts';

export type ModelConfig = Gpt2Config | LlamaConfig;

export const ARCHITECTURES: Record<ModelConfig['architecture'], Architecture<ModelConfig>> = {
  gpt2,
  llama: llamaFamily('llama', 'Llama'),
  qwen2: llamaFamily('qwen2', 'Qwen2'),
  qwen3: llamaFamily('qwen3', 'Qwen3'),
};

export const architectureOf = (config: ModelConfig): Architecture<ModelConfig> =>
  ARCHITECTURES[config.architecture];

export const freshConfig = (size: Size, architecture: ModelConfig['architecture'] = 'gpt2'): ModelConfig =>
  ARCHITECTURES[architecture].freshConfig(size);

export const networkOf = (config: ModelConfig): Network => architectureOf(config).network(config);

/** The same model with a context of at most that length, unless it has a learned row for each position. */
export const withContext = (config: ModelConfig, most: number): ModelConfig =>
  config.architecture === 'gpt2' ? config : { ...config, blockSize: Math.min(config.blockSize, most) };

export const parameterCount = (config: ModelConfig): number => totalSize(networkOf(config).parameters);

export function initialWeights(config: ModelConfig, seed: number): Weights {
  return byName(networkOf(config).parameters, (parameter, index) =>
    architectureOf(config).initialWeight(config, parameter, uniformStream([seed, STREAM.weights], index)),
  );
}

/** The weights of a model with a smaller vocabulary, with fresh rows for the tokens that `config` adds. */
export function withGrownVocabulary(weights: Weights, config: ModelConfig, seed: number): Weights {
  const architecture = architectureOf(config);
  const tables = networkOf(config).parameters.filter(({ name }) =>
    architecture.tokenTables(config).includes(name),
  );
  const grown = byName(tables, (table) => {
    const rows = architecture.initialWeight(config, table, uniformStream([seed, STREAM.weights]));
    rows.set(weights[table.name]);
    return rows;
  });
  return { ...weights, ...grown };
}
