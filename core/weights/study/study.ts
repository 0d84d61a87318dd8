/** Runs the study: the 18 conditions, what each does to the model, and better ways to store it beside them. */
import path from 'node:path';
import { greatest, sum } from 'd3-array';
import { widenFloat16 } from '../../formats/tensors/floats.ts';
import { countOf, readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { refusal } from '../../system/errors.ts';
import { formatList, plural } from '../../system/units.ts';
import { ErrorAccumulator, tensorStatistics } from '../analysis/statistics.ts';
import { requireIntact } from '../model/damage.ts';
import {
  checkpointOf,
  openEvaluator,
  windowReader,
  type EvaluationOptions,
  type Score,
  type WorkContext,
} from '../model/evaluate.ts';
import { mapConcurrently } from '../model/map-concurrently.ts';
import { maskNotes, withoutMasks } from '../model/masks.ts';
import {
  chunkRanges,
  floatTensors,
  totalCount,
  type ValueReader,
  type WeightSource,
} from '../model/source.ts';
import { nameCauses } from './cause.ts';
import { COMPARISON_IDS, comparisonsOf } from './comparisons.ts';
import { openConditions, type ConditionValues } from './conditions.ts';
import type { FlatWeights } from './flat-weights.ts';
import { identifyModel, identifyText } from './inputs.ts';
import { buildRegistry, registryHash } from './registry.ts';
import { ENCODED_IMAGES, previewWriter, writeStudy, type StudyReport } from './report.ts';
import { conditionLabel } from './table.ts';

/** Fewer windows than this tell too little of the gradients. */
const MIN_CALIBRATION_WINDOWS = 16;
const NO_SCORE = { loss: null, kl_divergence: null, sample: null, yields_nan: null };

/** `calibrationData` is other text, on which the packs are calibrated. */
export type StudyOptions = EvaluationOptions & {
  calibrationData: string[];
  comparisons: boolean;
  keepPayloads: boolean;
};

export function studiedTensors(source: WeightSource): StoredTensor[] {
  const tensors = floatTensors(source);
  if (tensors.length > 0) return tensors;
  const message = `${source.path} holds no float tensor with any value in it.`;
  throw refusal('no-weights', message, 'Study the weights of a model.');
}

export function checkStudyInput(source: WeightSource, { data, calibrationData }: StudyOptions): void {
  studiedTensors(source);
  if (data.length > 0) checkpointOf(source);
  else if (calibrationData.length > 0)
    throw refusal('no-data', 'There is no text to score the model on.', 'Add {setting:data}.');
}

/** Without other text, the packs are calibrated on the windows that are not scored, if there are enough. */
async function prepareEvaluation(
  source: WeightSource,
  options: StudyOptions,
  work: WorkContext,
  notes: string[],
) {
  if (options.data.length === 0) return {};
  const { checkpoint, read, toScore } = windowReader(source, options, notes);
  const windows = read(options.data);
  const scored = new Set(toScore(windows));
  const [given, unscored] = [read(options.calibrationData), windows.filter((window) => !scored.has(window))];
  work.tell('Scoring the original', null);
  const evaluator = openEvaluator(await work.engine(), checkpoint, [...scored]);
  const original = {
    ...(await evaluator.score(readValues, (fraction) => work.tell('Scoring the original', fraction))),
    tokens: evaluator.tokens,
    kl_tokens: evaluator.klTokens,
    cause: null,
  };
  const available = given.length === 0 && unscored.length >= MIN_CALIBRATION_WINDOWS ? unscored : given;
  const calibrates = options.comparisons && !original.yields_nan && available.length > 0;
  return {
    evaluator,
    original,
    calibration: calibrates ? await evaluator.calibrate(available, work.tell) : undefined,
  };
}

function compareValues(tensors: StoredTensor[], read: ValueReader) {
  const errors = new ErrorAccumulator();
  let [nans, infinities] = [0, 0];
  for (const tensor of tensors)
    for (const range of chunkRanges(countOf(tensor))) {
      const values = read(tensor, ...range);
      errors.add(readValues(tensor, ...range), values);
      for (let i = 0; i < values.length; i++) {
        if (Number.isNaN(values[i])) nans++;
        else if (!Number.isFinite(values[i])) infinities++;
      }
    }
  return { error: errors.result().relative_error, nan_count: nans, inf_count: infinities };
}

function describeSource(source: WeightSource, flat: FlatWeights, notes: string[]): StudyReport['source'] {
  const studied = new Set(floatTensors(source));
  const left_out = source.tensors.flatMap((tensor) => (studied.has(tensor) ? [] : tensor.name));
  const wide = [...studied].filter(({ dtype }) => dtype !== 'F16');
  const beyond_fp16_count = sum(wide, (tensor) => tensorStatistics(tensor).beyond_fp16_count);
  if (left_out.length > 0) notes.push(`Left out, as empty or not floats: ${formatList(left_out, 4)}.`);
  if (beyond_fp16_count > 0)
    notes.push(`${plural(beyond_fp16_count, 'value')} beyond fp16's range became infinite before any codec.`);
  const size = { weights: flat.count, layers: studied.size, dimensions: [flat.height, flat.width] };
  return { path: source.origin, ...identifyModel(source), ...size, beyond_fp16_count, left_out };
}

/** Its files are written into the empty `folder`. */
export async function study(
  source: WeightSource,
  options: StudyOptions,
  work: WorkContext & { folder: string },
) {
  const { folder, scratch, tell } = work;
  const notes = [...source.notes, ...requireIntact(source)];
  const tensors = studiedTensors(source);
  for (const note of maskNotes(tensors)) notes.push(`${note} The 18 conditions encode them all the same.`);
  const text = identifyText(options);
  const { evaluator, original, calibration } = await prepareEvaluation(source, options, work, notes);
  tell('Reading the weights', null);
  const imageFolder = options.keepPayloads ? path.join(folder, ENCODED_IMAGES) : undefined;
  const { flat, baseline, jpeg, measure, halvesOf } = await openConditions(tensors, scratch, imageFolder);
  const readerOf =
    (values: ConditionValues): ValueReader =>
    (...range) =>
      widenFloat16(halvesOf(values)(...range));
  const largest = greatest(tensors, (tensor) => tensor.bytes) as StoredTensor;
  const writePreviews = previewWriter(folder, largest);
  const registry = buildRegistry();
  const report: StudyReport = {
    semantic_hash: registryHash(registry),
    registry,
    registry_hash: registryHash(buildRegistry((await jpeg()).digest.sha256)),
    source: describeSource(source, flat, notes),
    text,
    original: original ?? null,
    packs_calibrated: calibration !== undefined,
    preview_tensor: largest.name,
    conditions: [],
    comparisons: [],
    notes: [...new Set(notes)],
  };

  const scores = new Map<string, Score | undefined>();
  const steps = registry.length + (options.comparisons ? COMPARISON_IDS.length : 0);
  let done = 0;
  /** Values with the same `key` are the same, and are scored once. */
  async function rowOf(
    id: string,
    bytes: number,
    weights: number,
    read: ValueReader,
    key: string,
    error: number | null,
  ) {
    await writePreviews(id, read);
    if (!scores.has(key)) scores.set(key, await evaluator?.score(read));
    tell(`Measured ${conditionLabel(id)}`, ++done / steps);
    const size = { payload_bytes: bytes, bits_per_weight: (8 * bytes) / weights };
    return {
      condition_id: id,
      ...size,
      relative_error: error,
      ...(scores.get(key) ?? NO_SCORE),
      cause: null,
    };
  }

  // Two at a time keep the codecs' threads busy.
  for await (const measured of mapConcurrently(registry, measure, 2)) {
    const { id, values, valuesSha256, digest, diagnostics, relativeError } = measured;
    const row = await rowOf(id, digest.bytes, flat.count, readerOf(values), valuesSha256, relativeError);
    const hashes = { payload_sha256: digest.sha256, values_sha256: valuesSha256 };
    report.conditions.push({ ...row, ...hashes, ...values.records, diagnostics });
  }
  const weights = withoutMasks(tensors);
  const others = comparisonsOf(source, weights, readerOf(baseline), scratch, calibration?.sensitivity);
  for await (const { id, bytes, values } of options.comparisons ? others : []) {
    const key = id === 'fp16' ? report.conditions[0].values_sha256 : id;
    const { error, ...counts } = compareValues(weights, values);
    report.comparisons.push({
      ...(await rowOf(id, bytes, totalCount(weights), values, key, error)),
      ...counts,
    });
  }
  await evaluator?.dispose();
  nameCauses(report);
  writeStudy(folder, report);
  return report;
}
