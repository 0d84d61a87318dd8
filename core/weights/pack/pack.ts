/** Makes a pack: lossless, or the finest that is within a budget of bits. With text, it calibrates and measures the loss. */
import path from 'node:path';
import { sum } from 'd3-array';
import { readValues } from '../../formats/tensors/safetensors.ts';
import { weightFileNotes } from '../../formats/tensors/shards.ts';
import { errorCode, failure, refusal } from '../../system/errors.ts';
import { remove } from '../../system/files.ts';
import { formatList } from '../../system/units.ts';
import type { ErrorSummary } from '../analysis/statistics.ts';
import { forLossyPack } from '../model/as-safetensors.ts';
import { watchWrites } from '../model/changes.ts';
import { damageNotes, requireIntact } from '../model/damage.ts';
import {
  checkpointOf,
  openEvaluator,
  windowReader,
  type EvaluationOptions,
  type WorkContext,
} from '../model/evaluate.ts';
import { maskNotes, withoutMasks } from '../model/masks.ts';
import type { Sensitivity } from '../model/sensitivity.ts';
import { floatTensors, totalCount, type WeightSource } from '../model/source.ts';
import { BitAllocation } from './allocate.ts';
import { contentsOf, type EncodingChoice, type PackContents } from './contents.ts';
import { verifyPack } from './read.ts';
import { writePack, type WrittenPack } from './write.ts';

const MAX_PASSES = 8;
/** The share of the text that is kept from the calibration, when there is no other to evaluate on. */
const HELD_OUT = 0.1;

/** The rule without gradients was tuned on a small model, and trained ones of this size have columns that it misses. */
const LARGE_MODEL = 1e7;
const UNCALIBRATED =
  "It is not calibrated, which at few bits can ruin a model of this size. With {setting:data}, a model's folder is packed far better.";

const READING_BACK = 'Reading the pack back';

/** `data` is the text to calibrate on. */
export type PackOptions = EvaluationOptions & { bits?: number; evalData: string[] };

export interface PackReport extends ErrorSummary {
  bytes: number;
  bits_per_weight: number | null;
  weights: number;
  original_bytes: number;
  /** The pack's size over that of what it holds. */
  ratio: number;
  lossless: boolean;
  calibrated: boolean;
  /** These are null without text. The losses are on text that the calibration has not seen. */
  loss: number | null;
  original_loss: number | null;
  kl_divergence: number | null;
  yields_nan: boolean | null;
  calibration_tokens: number | null;
  evaluation_tokens: number | null;
  notes: string[];
}

/** Writes packs of these files into `scratch`. Sizes are those of real files, with every byte counted. */
export function packer(contents: PackContents, { scratch, tell }: Omit<WorkContext, 'engine'>) {
  const { members } = contents;
  const tensors = members.flatMap((member) => member.tensors);
  // Bits are counted against the values of the float tensors, or of all if there are none.
  const weights = totalCount(withoutMasks(floatTensors({ tensors }))) || totalCount(tensors);
  const originalBytes = sum(members, ({ bytes }) => bytes);

  function attempt(pass: number, encodingOf: EncodingChoice | null): Promise<WrittenPack> {
    const text = pass > 1 ? `Packing again, to fit the budget (pass ${pass})` : 'Packing';
    return writePack(path.join(scratch, `pass-${pass}.zip`), contents, encodingOf, (fraction) =>
      tell(text, fraction),
    );
  }

  /** The finest pack within `bits` per weight, or without those a lossless one. */
  async function write(bits = Infinity, sensitivity?: Sensitivity): Promise<WrittenPack> {
    const budget = bits < Infinity ? Math.floor((bits * weights) / 8) : Infinity;
    if (budget > 0.5 * originalBytes) {
      const lossless = await attempt(0, null);
      if (lossless.bytes <= budget) return lossless;
      remove(lossless.file);
    }
    const allocation = new BitAllocation(tensors, 8 * budget, sensitivity);
    // A pass over a large model takes minutes, so it settles for more slack.
    const slack = weights > 3e8 ? 0.04 : weights > LARGE_MODEL ? 0.012 : 0.006;
    let best: WrittenPack | undefined;
    let [smallest, overhead, tried] = [Infinity, 0, 0];
    for (let pass = 1, misses = 0; pass <= MAX_PASSES; pass++) {
      const aim = budget * (1 - (slack / 2) * 2 ** Math.max(0, misses - 1));
      const coarseness = allocation.coarsenessFor(pass === MAX_PASSES && !best ? 0 : aim - overhead);
      if (coarseness === tried && (best || coarseness === allocation.coarsenessFor(0))) break;
      const packed = await attempt(pass, allocation.encodingsAt((tried = coarseness)));
      smallest = Math.min(smallest, packed.bytes);
      overhead = packed.bytes - allocation.estimateBytes(coarseness);
      if (packed.bytes > budget) misses++;
      const worse = packed.bytes <= budget && packed.bytes > (best?.bytes ?? 0) ? best : packed;
      if (worse) remove(worse.file);
      if (worse !== packed) best = packed;
      if (best && best.bytes >= budget * (1 - slack)) break;
    }
    if (best) return best;
    const least = Math.ceil((800 * smallest) / weights) / 100;
    throw refusal(
      'too-few-bits',
      `No pack of it fits into ${bits} bits/weight: its headers, its other files and what is kept exactly take ${least} already.`,
      'Raise {setting:bits} above that, or make a lossless pack.',
    );
  }
  return { weights, originalBytes, write };
}

export function checkPackInput(source: WeightSource, { bits, data, evalData }: PackOptions): void {
  if (bits !== undefined && totalCount(source.tensors) === 0) {
    const hint = 'Make a lossless pack, without {setting:bits}.';
    throw refusal('no-weights', `${source.path} holds no weights.`, hint);
  }
  if (data.length + evalData.length > 0) checkpointOf(source);
}

async function prepareEvaluation(
  source: WeightSource,
  options: PackOptions,
  work: WorkContext,
  notes: string[],
) {
  if (options.data.length + options.evalData.length === 0) return {};
  const { checkpoint, read, toScore } = windowReader(source, options, notes);
  const [given, heldOut] = [read(options.data), read(options.evalData)];
  const calibrates = options.bits !== undefined && given.length > 0;
  const count = calibrates ? Math.floor((heldOut.length > 0 ? 1 : 1 - HELD_OUT) * given.length) : 0;
  const message = 'The text is too short to calibrate on one part and evaluate on another.';
  if (calibrates && count === 0) throw refusal('corpus-too-short', message, 'Give more text.');
  const scored = toScore(heldOut.length > 0 ? heldOut : given.slice(count));
  const evaluator = openEvaluator(await work.engine(), checkpoint, scored);
  return {
    evaluator,
    calibration: calibrates ? await evaluator.calibrate(given.slice(0, count), work.tell) : undefined,
  };
}

async function readBack(file: string, tell: WorkContext['tell']): Promise<void> {
  tell(READING_BACK, 0);
  try {
    await verifyPack(file, (fraction) => tell(READING_BACK, fraction));
  } catch (error) {
    if (errorCode(error) !== 'bad-pack') throw error;
    const message = `The pack could not be read back, so it is not saved. ${(error as Error).message}`;
    throw failure('pack-unreadable', message, 'Check the disk, and try again.');
  }
}

/** The pack's file lies in `scratch`. `out` is where it will go, so that a folder's pack never holds itself. */
export async function pack(source: WeightSource, options: PackOptions, work: WorkContext & { out: string }) {
  const { bits } = options;
  // A lossless pack of a folder holds every file, whichever of them are the model.
  const holdsAll = bits === undefined && source.kind === 'folder';
  const notes = holdsAll ? weightFileNotes({ ...source, unread: [], repeated: null }) : [...source.notes];
  notes.push(...(bits === undefined ? damageNotes(source, holdsAll) : requireIntact(source)));
  const packed = bits === undefined ? source : forLossyPack(source, work.scratch, notes);
  const contents = contentsOf(packed, bits !== undefined, work.out, notes);
  notes.push(...maskNotes(floatTensors(source)));
  const written = watchWrites(contents.members.map(({ file }) => file));
  const { weights, originalBytes, write } = packer(contents, work);
  work.tell('Reading the weights', null);
  const { evaluator, calibration } = await prepareEvaluation(source, options, work, notes);
  const { file, bytes, errors, lossless, values } = await write(bits, calibration?.sensitivity);
  const changed = written().map((each) => path.relative(source.folder, each.toString()));
  if (changed.length > 0)
    notes.push(`Changed meanwhile, so the pack may hold only a part: ${formatList(changed)}.`);
  await readBack(file, work.tell);
  if (bits !== undefined && lossless) notes.push(`It is lossless, since that fits into ${bits} bits/weight.`);
  if (!lossless && !calibration && weights > LARGE_MODEL) notes.push(UNCALIBRATED);

  const telling = (text: string) => (fraction: number) => work.tell(text, fraction);
  const before = await evaluator?.score(readValues, telling("Measuring the original's loss"));
  const after = lossless ? before : await evaluator?.score(values, telling("Measuring the pack's loss"));
  await evaluator?.dispose();
  const report: PackReport = {
    bytes,
    bits_per_weight: weights > 0 ? (8 * bytes) / weights : null,
    weights,
    original_bytes: originalBytes,
    ratio: bytes / originalBytes,
    lossless,
    calibrated: !lossless && calibration !== undefined,
    ...errors,
    loss: after?.loss ?? null,
    original_loss: before?.loss ?? null,
    kl_divergence: after?.kl_divergence ?? null,
    yields_nan: after?.yields_nan ?? null,
    calibration_tokens: calibration?.tokens ?? null,
    evaluation_tokens: evaluator?.tokens ?? null,
    notes: [...new Set(notes)],
  };
  return { file, report };
}
