/**
 * Measures how much the model's predictions depend on each part of each tensor: the diagonal of the Fisher
 * information, averaged over rows and over columns.
 *
 * The gradients are those of tokens that the model draws itself. Those of the text's own tokens would mostly say how
 * the text differs from what the model was trained on.
 */
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import type { Batch } from '../../engines/interface/engine.ts';
import type { Model } from '../../engines/interface/model.ts';
import type { StoredTensor } from '../../formats/tensors/safetensors.ts';
import { bareName } from '../../models/checkpoint.ts';
import { architectureOf, networkOf, type ModelConfig } from '../../models/registry.ts';
import type { Parameter } from '../../nn/network.ts';
import { STREAM, uniformStream } from '../../nn/random.ts';

/** Mean squared gradients. A column is an index of the last axis. */
export interface TensorSensitivity {
  mean: number;
  /** Null for an embedding, whose rows would tell only which tokens the text has. */
  rows: Float64Array | null;
  columns: Float64Array;
}

/** Undefined for a tensor that is no parameter. */
export type Sensitivity = (tensor: StoredTensor) => TensorSensitivity | undefined;

/** A token for each row of logits, which it overwrites. */
function drawTokens(logits: Float32Array, vocabSize: number, uniform: () => number): Int32Array {
  return Int32Array.from({ length: logits.length / vocabSize }, (_, row) => {
    const odds = logits.subarray(row * vocabSize, (row + 1) * vocabSize);
    let [most, total, token] = [-Infinity, 0, 0];
    for (let i = 0; i < vocabSize; i++) if (odds[i] > most) most = odds[i];
    for (let i = 0; i < vocabSize; i++) total += odds[i] = Math.exp(odds[i] - most);
    for (let left = uniform() * total; token < vocabSize - 1 && (left -= odds[token]) > 0;) token++;
    return token;
  });
}

function nothingYet({ shape, size, group }: Parameter): TensorSensitivity {
  const columns = new Float64Array(shape[shape.length - 1]);
  return { mean: 0, rows: group === 'embedding' ? null : new Float64Array(size / columns.length), columns };
}

function addSquares(sums: TensorSensitivity, gradient: Float32Array, share: number): void {
  const { rows, columns } = sums;
  const [width, height] = [columns.length, gradient.length / columns.length];
  for (let row = 0, at = 0; row < height; row++) {
    let inRow = 0;
    for (let column = 0; column < width; column++, at++) {
      const square = share * gradient[at] * gradient[at];
      columns[column] += square / height;
      inRow += square;
    }
    if (rows) rows[row] += inRow / width;
    sums.mean += inRow / gradient.length;
  }
}

/** The batches' targets are not used. */
export async function measureSensitivity(
  model: Model,
  config: ModelConfig,
  batches: Batch[],
  onProgress: (fraction: number) => void,
): Promise<Sensitivity> {
  const { parameters, head } = networkOf(config);
  const measured = new Map(parameters.map((parameter) => [parameter.name, nothingYet(parameter)]));
  const uniform = uniformStream([0, STREAM.sampling]);
  for (const [step, batch] of batches.entries()) {
    onProgress(step / batches.length);
    const targets = drawTokens(await model.logits(batch), config.vocabSize, uniform);
    const { gradients } = await model.gradients({ ...batch, targets }, { seed: 0, step });
    for (const [name, sums] of measured) addSquares(sums, gradients[name], 1 / batches.length);
    await yieldToEvents();
  }
  // A file may hold a tied head as a second copy of the embedding, which must stay a copy.
  const storedHead = architectureOf(config).huggingFace.head;
  return ({ name }) => measured.get(name === storedHead ? head : bareName(name));
}
