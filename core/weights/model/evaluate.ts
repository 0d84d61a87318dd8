/** Runs a GPT with its weights changed, to see what the change has done to it. */
import { setImmediate as breathe } from 'node:timers/promises';
import { decode } from '../../data/tokenizers/tokenizer.ts';
import type { BatchShape } from '../../engines/interface/engine.ts';
import { packWindows, windowsLoss, type Model } from '../../engines/interface/model.ts';
import { countOf, readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { generateAll } from '../../infer/generate.ts';
import { openForInference, type LoadedEngine } from '../../infer/open.ts';
import type { Checkpoint } from '../../models/checkpoint.ts';
import { networkOf, parameterCount } from '../../models/registry.ts';
import { stretches, type Altered } from './source.ts';
import { spreadOut, type Window } from './text-windows.ts';

const TOKENS_PER_BATCH = 2048;
/** The most logits in a batch, and the most of the original's that are kept for the divergence. */
const BATCH_LOGITS = 2 ** 24;
const KEPT_LOGITS = 2 ** 26;
const SAMPLE_TOKENS = 80;

export interface Verdict {
  /** Nats a token. These three are null for a model that yields NaN. */
  loss: number | null;
  /** Of its predictions from the original's, in nats a token. */
  kl_divergence: number | null;
  sample: string | null;
  yields_nan: boolean;
}

/** In place. */
function toLogProbabilities(logits: Float32Array, vocabSize: number): Float32Array {
  for (let start = 0; start < logits.length; start += vocabSize) {
    let [most, sum] = [-Infinity, 0];
    for (let i = start; i < start + vocabSize; i++) if (logits[i] > most) most = logits[i];
    for (let i = start; i < start + vocabSize; i++) sum += Math.exp(logits[i] - most);
    const norm = most + Math.log(sum);
    for (let i = start; i < start + vocabSize; i++) logits[i] -= norm;
  }
  return logits;
}

function divergence(original: Float32Array, changed: Float32Array): number {
  let sum = 0;
  // Below this, a probability adds less than fp32 can tell.
  for (let i = 0; i < original.length; i++)
    if (original[i] > -25) sum += Math.exp(original[i]) * (original[i] - changed[i]);
  return sum;
}

export class Judge {
  private readonly checkpoint: Checkpoint;
  private readonly shape: BatchShape;
  private readonly model: Model;
  private batches: Window[][] = [];
  /** The original's log-probabilities, for as many batches as fit. */
  private readonly reference = new Map<Window[], Float32Array | null>();

  constructor(engine: LoadedEngine, checkpoint: Checkpoint) {
    const { config } = checkpoint;
    const length = config.blockSize;
    const sequences = Math.max(
      1,
      Math.floor(Math.min(TOKENS_PER_BATCH, BATCH_LOGITS / config.vocabSize) / length),
    );
    this.checkpoint = checkpoint;
    ({ model: this.model, shape: this.shape } = openForInference(engine, config, sequences));
  }

  /** The tokens over which the divergence is taken. */
  get divergenceTokens(): number {
    return [...this.reference.keys()].flat().length * this.shape.length;
  }

  /** Scores the original on these windows. Every later verdict is on the same ones. */
  baseline(windows: Window[]): Promise<Verdict> {
    const { sequences, length } = this.shape;
    this.batches = [...stretches(windows.length, sequences)].map(([first, count]) =>
      windows.slice(first, first + count),
    );
    const kept = Math.max(
      1,
      Math.floor(KEPT_LOGITS / (sequences * length * this.checkpoint.config.vocabSize)),
    );
    this.reference.clear();
    for (const batch of spreadOut(this.batches, kept)) this.reference.set(batch, null);
    return this.verdict(readValues);
  }

  async verdict(altered: Altered): Promise<Verdict> {
    const { config, tokenizer } = this.checkpoint;
    const { length } = this.shape;
    await this.load(altered);
    let [loss, kl] = [0, 0];
    for (const batch of this.batches) {
      if (this.reference.has(batch)) {
        const packed = packWindows(batch, this.shape);
        const logits = (await this.model.logits(packed)).subarray(
          0,
          batch.length * length * config.vocabSize,
        );
        const predicted = toLogProbabilities(logits, config.vocabSize);
        for (let row = 0; row < batch.length * length; row++)
          loss -= predicted[row * config.vocabSize + packed.targets[row]];
        const original = this.reference.get(batch);
        if (original) kl += divergence(original, predicted);
        else this.reference.set(batch, predicted);
      } else loss += await windowsLoss(this.model, batch, this.shape);
      if (!Number.isFinite(loss)) return { loss: null, kl_divergence: null, sample: null, yields_nan: true };
      await breathe();
    }
    // The same start and the same dice each time, so that samples differ only as the models do.
    const prompt = [...this.batches[0][0].subarray(0, Math.min(8, length))];
    const options = { maxTokens: SAMPLE_TOKENS, temperature: 0.8, topK: 40, seed: 0 };
    const written = await generateAll(
      this.model,
      { context: length, vocabSize: tokenizer.vocabSize },
      prompt,
      options,
    );
    return {
      loss: loss / (this.batches.flat().length * length),
      kl_divergence: Math.max(0, kl / this.divergenceTokens),
      sample: decode(tokenizer, [...prompt, ...written]),
      yields_nan: false,
    };
  }

  /** The mean squared gradient of each of the original's tensors, by its name in the model. */
  async sensitivities(windows: Window[]): Promise<{ byName: Map<string, number>; tokens: number }> {
    const { config } = this.checkpoint;
    const { sequences, length } = this.shape;
    const batches = Math.min(
      24,
      Math.max(4, Math.round(5e10 / (parameterCount(config) * sequences * length))),
    );
    const chosen = spreadOut(windows, batches * sequences);
    const byName = new Map<string, number>();
    await this.load(readValues);
    const count = Math.ceil(chosen.length / sequences);
    for (let step = 0; step < count; step++) {
      const batch = Array.from(
        { length: sequences },
        (_, row) => chosen[(step + row * count) % chosen.length],
      );
      const { gradients } = await this.model.gradients(packWindows(batch, this.shape), { seed: 0, step });
      for (const [name, gradient] of Object.entries(gradients)) {
        let squares = 0;
        for (let i = 0; i < gradient.length; i++) squares += gradient[i] * gradient[i];
        byName.set(name, (byName.get(name) ?? 0) + squares / gradient.length / count);
      }
      await breathe();
    }
    return { byName, tokens: chosen.length * length };
  }

  dispose(): Promise<void> {
    return this.model.dispose();
  }

  private async load(altered: Altered): Promise<void> {
    for (const { name } of networkOf(this.checkpoint.config).parameters) {
      const tensor = this.checkpoint.tensors.get(name) as StoredTensor;
      const values = new Float32Array(countOf(tensor));
      for (const [first, count] of stretches(values.length)) values.set(altered(tensor, first, count), first);
      await this.model.write({ [name]: values });
    }
  }
}
