/** Seeded initial weights, as in GPT-2: normal with deviation 0.02, less where a layer feeds the residual. */
import { mapParameters, type ModelConfig, type Weights } from './config.ts';
import { STREAM, uniformStream } from './random.ts';

const DEVIATION = 0.02;

function normals(count: number, deviation: number, uniform: () => number): Float32Array {
  const values = new Float32Array(count);
  for (let i = 0; i < count; i += 2) {
    const radius = deviation * Math.sqrt(-2 * Math.log(1 - uniform()));
    const angle = 2 * Math.PI * uniform();
    values[i] = radius * Math.cos(angle);
    if (i + 1 < count) values[i + 1] = radius * Math.sin(angle);
  }
  return values;
}

export function initialWeights(config: ModelConfig, seed: number): Weights {
  return mapParameters(config, ({ name, shape, size }, index) => {
    if (shape.length === 1) return new Float32Array(size).fill(name.endsWith('.bias') ? 0 : 1);
    const deviation = name.endsWith('c_proj.weight') ? DEVIATION / Math.sqrt(2 * config.nLayer) : DEVIATION;
    return normals(size, deviation, uniformStream([seed, STREAM.weights], index));
  });
}

/** The token embedding with fresh rows appended, up to `config.vocabSize`. */
export function grownEmbedding(embedding: Float32Array, config: ModelConfig, seed: number): Float32Array {
  const grown = normals(config.vocabSize * config.nEmbd, DEVIATION, uniformStream([seed, STREAM.weights]));
  grown.set(embedding);
  return grown;
}
