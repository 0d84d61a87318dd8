/** `anneal weights pack`: calibrates if it has text, packs, and measures what that has cost. */
import type { TextOptions } from '../../data/sources.ts';
import type { StoredTensor } from '../../formats/tensors/safetensors.ts';
import { weightFileNotes } from '../../formats/tensors/shards.ts';
import type { LoadedEngine } from '../../infer/open.ts';
import { bareName } from '../../models/checkpoint.ts';
import { refusal } from '../../system/errors.ts';
import type { Tell } from '../../system/progress.ts';
import type { Errors } from '../analysis/statistics.ts';
import { Judge } from '../model/evaluate.ts';
import type { WeightSource } from '../model/source.ts';
import { affordable, checkpointOf, readWindows } from '../model/text-windows.ts';
import { membersOf } from './contents.ts';
import { packLossless, packWithin, weightsIn, type Packing } from './fit.ts';
import { packedValues } from './write.ts';

/** Of the text, when there is no other to evaluate on. */
const HELD_OUT = 0.1;

export interface PackOptions extends TextOptions {
  bits?: number;
  /** Text to calibrate on, and text to evaluate on. */
  data: string[];
  evalData: string[];
  maxTokens?: number;
}

export interface PackReport extends Errors {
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

/** A file may hold the tied head as a second copy of the embedding, which must stay a copy. */
export const sensitivityIn = (byName: Map<string, number>) => (tensor: StoredTensor) =>
  byName.get(bareName(tensor.name)) ?? byName.get(tensor.name.replace(/^lm_head\./, 'wte.'));

export function packingOf(
  source: WeightSource,
  lossy: boolean,
  scratch: string,
  out: string | null,
  notes: string[],
) {
  return {
    scratch,
    kind: source.kind === 'file' ? 'file' : 'folder',
    members: membersOf(source, lossy, out, notes),
  } as const;
}

function textsFor(source: WeightSource, options: PackOptions, notes: string[]) {
  const { data, evalData, bits, maxTokens } = options;
  if (data.length + evalData.length === 0) return null;
  const checkpoint = checkpointOf(source);
  const [given, own] = [data, evalData].map((paths) =>
    paths.length > 0 ? readWindows(checkpoint, paths, options, notes) : [],
  );
  const kept =
    own.length > 0 ? given.length : bits === undefined ? 0 : Math.floor((1 - HELD_OUT) * given.length);
  if (bits !== undefined && given.length > 0 && kept === 0)
    throw refusal(
      'corpus-too-short',
      'The text is too short to calibrate on one part and evaluate on another.',
      'Give more text.',
    );
  const evaluation = affordable(own.length > 0 ? own : given.slice(kept), checkpoint, maxTokens, notes);
  return { checkpoint, calibration: bits === undefined ? [] : given.slice(0, kept), evaluation };
}

/** Returns the pack's file, which lies in `scratch`. `out` is where it is bound, so that it never holds itself. */
export async function pack(
  source: WeightSource,
  options: PackOptions,
  {
    scratch,
    out,
    engine,
    tell,
  }: { scratch: string; out: string; engine: () => Promise<LoadedEngine>; tell: Tell },
): Promise<{ file: string; report: PackReport }> {
  const { bits } = options;
  // A lossless pack holds every file, whichever of them are the model.
  const notes =
    bits === undefined && source.kind === 'folder'
      ? weightFileNotes({ ...source, unread: [], repeated: null })
      : [...source.notes];
  const packing: Packing = {
    ...packingOf(source, bits !== undefined, scratch, out, notes),
    onProgress: (pass, fraction) =>
      tell(pass > 1 ? `Packing again, to fit the budget (pass ${pass})` : 'Packing', fraction),
  };
  const weights = weightsIn(packing.members);
  if (bits !== undefined && weights === 0)
    throw refusal('no-weights', `${source.path} holds no weights.`, 'Leave {setting:bits} out.');
  const texts = textsFor(source, options, notes);
  const judge = texts && new Judge(await engine(), texts.checkpoint);
  try {
    tell(
      texts?.calibration.length
        ? 'Measuring how sensitive the loss is to each tensor'
        : 'Reading the weights',
      null,
    );
    const measured =
      judge && texts.calibration.length > 0 ? await judge.sensitivities(texts.calibration) : null;
    const { file, bytes, errors, treat } = await (bits === undefined
      ? packLossless(packing)
      : packWithin(packing, bits, measured ? sensitivityIn(measured.byName) : undefined));
    if (bits !== undefined && !treat)
      notes.push(`It is lossless, since that fits into ${bits} bits a weight.`);

    if (judge) tell('Measuring the loss', null);
    const before = await judge?.baseline(texts?.evaluation ?? []);
    const after = treat ? await judge?.verdict(packedValues(treat)) : before;
    const original = packing.members.reduce((sum, member) => sum + member.bytes, 0);
    const report: PackReport = {
      bytes,
      bits_per_weight: weights > 0 ? (8 * bytes) / weights : null,
      weights,
      original_bytes: original,
      ratio: bytes / original,
      lossless: !treat,
      calibrated: Boolean(treat && measured),
      ...errors,
      loss: after?.loss ?? null,
      original_loss: before?.loss ?? null,
      kl_divergence: after?.kl_divergence ?? null,
      yields_nan: after?.yields_nan ?? null,
      calibration_tokens: measured?.tokens ?? null,
      evaluation_tokens: texts && texts.evaluation.length * texts.checkpoint.config.blockSize,
      notes: [...new Set(notes)],
    };
    return { file, report };
  } finally {
    await judge?.dispose();
  }
}
