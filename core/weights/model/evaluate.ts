/** Runs a model with changed weights on text, cut as `anneal eval` cuts it, to measure what the change costs. */
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { range } from 'd3-array';
import type { TextOptions } from '../../data/source.ts';
import { encodeStream } from '../../data/tokenizers/streaming.ts';
import { decode } from '../../data/tokenizers/tokenizer.ts';
import { packWindows, windowsLoss } from '../../engines/interface/model.ts';
import { countOf, readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { openText, textTooShort } from '../../infer/evaluate.ts';
import { openForInference, type LoadedEngine } from '../../infer/loaded-model.ts';
import { generateAll } from '../../infer/sample.ts';
import { defaultContext } from '../../infer/windows.ts';
import { openCheckpoint, type Checkpoint } from '../../models/checkpoint.ts';
import { networkOf, parameterCount } from '../../models/registry.ts';
import { AnnealError, refusal } from '../../system/errors.ts';
import type { ReportProgress } from '../../system/progress.ts';
import { formatCompact, plural } from '../../system/units.ts';
import { measureSensitivity, type Sensitivity } from './sensitivity.ts';
import { chunkRanges, tensorFinder, type ValueReader, type WeightSource } from './source.ts';

const MAX_TEXT_TOKENS = 4e6;
const TOKENS_PER_BATCH = 2048;
/** The most logits in a batch, and the most of the original's that are kept for the divergence. */
const BATCH_LOGITS = 2 ** 24;
const KEPT_LOGITS = 2 ** 26;
/** The same seed each time, so that samples differ only as the models do. */
const SAMPLING = { maxTokens: 80, temperature: 0.8, topK: 40, seed: 0 };

/** What a study or a pack works with. `scratch` is an empty folder for files that are needed only meanwhile. */
export interface WorkContext {
  scratch: string;
  engine: () => Promise<LoadedEngine>;
  tell: ReportProgress;
}

export type EvaluationOptions = TextOptions & { data: string[]; maxTokens?: number };

/** A context's worth of tokens, and the one that follows. */
type TokenWindow = Uint32Array;

export interface Score {
  /** In nats/token. These three are null for a model that yields NaN. */
  loss: number | null;
  /** Of its predictions from the original's, in nats/token. */
  kl_divergence: number | null;
  sample: string | null;
  yields_nan: boolean;
}

/** Its tensors are the source's own objects, by which the changes to a tensor are looked up. */
export function checkpointOf(source: WeightSource): Checkpoint {
  try {
    const [checkpoint, find] = [openCheckpoint(source.path), tensorFinder(source)];
    for (const [name, stored] of checkpoint.tensors) {
      const own = find(stored.name);
      if (own?.file === stored.file) checkpoint.tensors.set(name, own);
      else throw refusal('not-a-checkpoint', `${source.path} is not the whole model in its folder.`, '');
    }
    return checkpoint;
  } catch (error) {
    if (!(error instanceof AnnealError)) throw error;
    const hint =
      'Give the folder of a GPT-2, Llama or Qwen model, with its configuration and tokenizer, or leave {setting:data} out.';
    throw refusal(error.code, `Text needs a model that Anneal can run. ${error.message}`, hint);
  }
}

/** Up to `most` of the items, at even distances. */
function evenlySpaced<T>(items: T[], most: number): T[] {
  const count = Math.min(items.length, Math.max(1, Math.floor(most)));
  return range(count).map((index) => items[Math.floor((index * items.length) / count)]);
}

/** Cuts texts into the windows of a source's model. */
export function windowReader(source: WeightSource, options: EvaluationOptions, notes: string[]) {
  const checkpoint = checkpointOf(source);
  const length = defaultContext(checkpoint.config);
  if (length < checkpoint.config.blockSize)
    notes.push(`The text is cut into windows of ${plural(length, 'token')}, fewer than the model's context.`);

  function read(paths: string[]): TokenWindow[] {
    if (paths.length === 0) return [];
    const text = openText(paths, options);
    const tokens = new Uint32Array(MAX_TEXT_TOKENS);
    let count = 0;
    for (const piece of encodeStream(checkpoint.tokenizer, text.read())) {
      tokens.set(piece.tokens.slice(0, MAX_TEXT_TOKENS - count), count);
      if ((count += piece.tokens.length) < MAX_TEXT_TOKENS) continue;
      notes.push(`Only the first ${formatCompact((count = MAX_TEXT_TOKENS))} tokens of the text are used.`);
      break;
    }
    notes.push(...text.notes());
    if (count <= length) throw textTooShort(count, length);
    return range(0, count - length, length).map((first) => tokens.subarray(first, first + length + 1));
  }

  /** As many as can be scored in a few seconds, unless the user has said how many tokens. */
  function toScore(windows: TokenWindow[]): TokenWindow[] {
    const tokens = options.maxTokens ?? Math.max(4096, 1e11 / parameterCount(checkpoint.config));
    const chosen = evenlySpaced(windows, tokens / length);
    const note = `Losses are over ${plural(chosen.length, 'window')} of ${windows.length}, spread over the text.`;
    if (chosen.length < windows.length) notes.push(`${note} {setting:maxTokens} sets how much.`);
    return chosen;
  }
  return { checkpoint, read, toScore };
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

/** Scores versions of a model on the same windows. The first that is scored must be the original. */
export function openEvaluator(engine: LoadedEngine, checkpoint: Checkpoint, windows: TokenWindow[]) {
  const { config, tokenizer } = checkpoint;
  const { vocabSize } = config;
  const length = windows[0].length - 1;
  const sequences = Math.floor(Math.min(TOKENS_PER_BATCH, BATCH_LOGITS / vocabSize) / length) || 1;
  const { model, shape } = openForInference(engine, config, sequences, length);
  const batches = range(0, windows.length, sequences).map((first) => windows.slice(first, first + sequences));
  const compared = evenlySpaced(batches, KEPT_LOGITS / (sequences * length * vocabSize));
  /** The original's log-probabilities, for as many batches as fit. */
  const originals = new Map<TokenWindow[], Float32Array | null>(compared.map((batch) => [batch, null]));
  const [tokens, klTokens] = [windows.length * length, compared.flat().length * length];

  async function load(read: ValueReader): Promise<void> {
    for (const { name } of networkOf(config).parameters) {
      const tensor = checkpoint.tensors.get(name) as StoredTensor;
      const values = new Float32Array(countOf(tensor));
      for (const [first, count] of chunkRanges(values.length)) values.set(read(tensor, first, count), first);
      await model.write({ [name]: values });
    }
  }

  async function score(read: ValueReader, onProgress?: (fraction: number) => void): Promise<Score> {
    onProgress?.(0);
    await load(read);
    let [loss, kl] = [0, 0];
    for (const [done, batch] of batches.entries()) {
      onProgress?.(done / batches.length);
      if (originals.has(batch)) {
        const [packed, rows] = [packWindows(batch, shape), batch.length * length];
        const logits = (await model.logits(packed)).subarray(0, rows * vocabSize);
        const predicted = toLogProbabilities(logits, vocabSize);
        for (let row = 0; row < rows; row++) loss -= predicted[row * vocabSize + packed.targets[row]];
        const original = originals.get(batch);
        if (original) kl += divergence(original, predicted);
        else originals.set(batch, predicted);
      } else loss += await windowsLoss(model, batch, shape);
      if (!Number.isFinite(loss)) return { loss: null, kl_divergence: null, sample: null, yields_nan: true };
      await yieldToEvents();
    }
    const prompt = [...windows[0].subarray(0, Math.min(8, length))];
    const limits = { context: length, vocabSize: tokenizer.vocabSize };
    const sample = decode(tokenizer, [...prompt, ...(await generateAll(model, limits, prompt, SAMPLING))]);
    return { loss: loss / tokens, kl_divergence: Math.max(0, kl / klTokens), sample, yields_nan: false };
  }

  /** Measures the sensitivity of the original's tensors on some of these windows. */
  async function calibrate(
    available: TokenWindow[],
    tell: ReportProgress,
  ): Promise<{ sensitivity: Sensitivity; tokens: number }> {
    const onProgress = (fraction: number) =>
      tell('Measuring how sensitive the loss is to each tensor', fraction);
    const stepsInBudget = Math.round(5e10 / (parameterCount(config) * sequences * length));
    const chosen = evenlySpaced(available, Math.min(24, Math.max(4, stepsInBudget)) * sequences);
    const steps = Math.ceil(chosen.length / sequences);
    const batchAt = (step: number) =>
      range(sequences).map((row) => chosen[(step + row * steps) % chosen.length]);
    const packed = range(steps).map((step) => packWindows(batchAt(step), shape));
    onProgress(0);
    await load(readValues);
    const sensitivity = await measureSensitivity(model, config, packed, onProgress);
    return { sensitivity, tokens: chosen.length * length };
  }

  return { tokens, klTokens, score, calibrate, dispose: () => model.dispose() };
}
