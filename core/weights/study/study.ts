/** `anneal weights study`: the 18 conditions, what each does to the model, and better ways to store it beside them. */
import path from 'node:path';
import type { TextOptions } from '../../data/sources.ts';
import { writeRecord } from '../../formats/json-file.ts';
import { countOf, readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import type { LoadedEngine } from '../../infer/open.ts';
import { refusal } from '../../system/errors.ts';
import { readChunks, replaceFile, sha256 } from '../../system/files.ts';
import type { Tell } from '../../system/progress.ts';
import { abridge, plural } from '../../system/units.ts';
import { Distance, tensorStatistics } from '../analysis/statistics.ts';
import { Judge, type Verdict } from '../model/evaluate.ts';
import { inOrder } from '../model/in-order.ts';
import { floatTensors, stretches, type Altered, type WeightSource } from '../model/source.ts';
import { affordable, checkpointOf, readWindows } from '../model/text-windows.ts';
import { sensitivityIn } from '../pack/pack.ts';
import { COMPARISONS, comparisonsOf } from './comparisons.ts';
import { Conditions } from './conditions.ts';
import { Measurer } from './measure.ts';
import { keepIn, type Digest } from './payload.ts';
import { previewer } from './previews.ts';
import { buildRegistry, registryHash, type Condition } from './registry.ts';
import { REPORT_FILE, REPORT_FORMAT, type ConditionRow, type Row, type StudyReport } from './report.ts';
import { conditionsCsv, labelOf, layersCsv } from './table.ts';

/** Fewer windows than this tell too little of the gradients. */
const LEAST_CALIBRATION = 16;
const UNJUDGED = { loss: null, kl_divergence: null, sample: null, yields_nan: null };

export interface StudyOptions extends TextOptions {
  data: string[];
  /** Other text, on which the packs are calibrated. */
  calibrationData: string[];
  maxTokens?: number;
  comparisons: boolean;
  keepPayloads: boolean;
}

export interface Workplace {
  /** Empty folders: for the results, and for what is needed only meanwhile. */
  folder: string;
  scratch: string;
  engine: () => Promise<LoadedEngine>;
  tell: Tell;
}

export function studiedTensors(source: WeightSource): StoredTensor[] {
  const tensors = floatTensors(source);
  if (tensors.length > 0) return tensors;
  throw refusal(
    'no-weights',
    `${source.path} holds no float tensor with any value in it.`,
    'Study the weights of a model.',
  );
}

/** Without other text, the packs are calibrated on the windows that are not scored, if there are any. */
async function convene(
  source: WeightSource,
  options: StudyOptions,
  { engine, tell }: Workplace,
  notes: string[],
) {
  if (options.data.length + options.calibrationData.length === 0) return null;
  if (options.data.length === 0)
    throw refusal('no-data', 'There is no text to score the model on.', 'Add {setting:data}.');
  const checkpoint = checkpointOf(source);
  const windows = readWindows(checkpoint, options.data, options, notes);
  const scored = new Set(affordable(windows, checkpoint, options.maxTokens, notes));
  const own =
    options.calibrationData.length > 0 && readWindows(checkpoint, options.calibrationData, options, notes);
  const spare = own || windows.filter((window) => !scored.has(window));
  tell('Scoring the original', null);
  const judge = new Judge(await engine(), checkpoint);
  const verdict = await judge.baseline([...scored]);
  const original = {
    ...verdict,
    tokens: scored.size * checkpoint.config.blockSize,
    kl_tokens: judge.divergenceTokens,
  };
  return { judge, original, calibration: own || spare.length >= LEAST_CALIBRATION ? spare : null };
}

function errorOf(tensors: StoredTensor[], values: Altered): number | null {
  const distance = new Distance();
  for (const tensor of tensors)
    for (const stretch of stretches(countOf(tensor)))
      distance.add(readValues(tensor, ...stretch), values(tensor, ...stretch));
  return distance.result().relative_error;
}

function describeSource(source: WeightSource, { sheet }: Conditions, notes: string[]): StudyReport['source'] {
  const studied = new Set(sheet.layers.map(({ tensor }) => tensor));
  const left_out = source.tensors.flatMap((tensor) => (studied.has(tensor) ? [] : tensor.name));
  const wide = [...studied].filter(({ dtype }) => dtype !== 'F16');
  const beyond_fp16_count = wide.reduce((sum, tensor) => sum + tensorStatistics(tensor).beyond_fp16_count, 0);
  if (left_out.length > 0) notes.push(`Left out, as empty or not floats: ${abridge(left_out, 4)}.`);
  if (beyond_fp16_count > 0)
    notes.push(`${plural(beyond_fp16_count, 'value')} beyond fp16's range became infinite before any codec.`);
  function* content() {
    for (const file of source.files) yield* readChunks(file);
  }
  const size = { weights: sheet.count, layers: studied.size, dimensions: [sheet.height, sheet.width] };
  return { path: source.path, sha256: sha256(content()), ...size, beyond_fp16_count, left_out };
}

export async function study(
  source: WeightSource,
  options: StudyOptions,
  place: Workplace,
): Promise<StudyReport> {
  const { folder, scratch, tell } = place;
  const notes = [...source.notes];
  const tensors = studiedTensors(source);
  const bench = await convene(source, options, place, notes);
  tell('Reading the weights', null);
  const keep = options.keepPayloads ? keepIn(path.join(folder, 'payloads')) : undefined;
  const conditions = new Conditions(tensors, scratch, keep);
  const facts = describeSource(source, conditions, notes);
  const baseline = await conditions.baseline();
  const measurer = new Measurer(conditions.sheet, baseline, keep);
  const largest = tensors.reduce((most, tensor) => (tensor.bytes > most.bytes ? tensor : most));
  const preview = previewer(folder, largest);

  const registry = buildRegistry();
  const verdicts = new Map<string, Verdict | undefined>();
  const steps = registry.length + (options.comparisons ? COMPARISONS : 0);
  let done = 0;
  /** Values with the same `key` are the same, and are judged once. */
  async function rowOf(
    id: string,
    bytes: number,
    values: Altered,
    key: string,
    relative_error: number | null,
  ): Promise<Row> {
    await preview(id, values);
    if (!verdicts.has(key)) verdicts.set(key, await bench?.judge.verdict(values));
    tell(`Measured ${labelOf(id)}`, ++done / steps);
    const size = { payload_bytes: bytes, bits_per_weight: (8 * bytes) / facts.weights };
    return { condition_id: id, ...size, relative_error, ...(verdicts.get(key) ?? UNJUDGED) };
  }

  const rows: ConditionRow[] = [];
  async function measure(condition: Condition) {
    const [id, realised] = [condition.condition_id, await conditions.realise(condition)];
    return {
      id,
      realised,
      ...(await measurer.measure(id, realised, await conditions.pairsOf(condition, realised))),
    };
  }
  // Two at a time keep the codecs' threads busy.
  for await (const { id, realised, values_sha256, payload, diagnostics, relativeError } of inOrder(
    registry,
    measure,
    2,
  )) {
    const row = await rowOf(id, payload.bytes, conditions.valuesOf(realised), values_sha256, relativeError);
    rows.push({ ...row, payload_sha256: payload.sha256, values_sha256, ...realised.records, diagnostics });
  }

  const comparisons: Row[] = [];
  const calibration = options.comparisons && !bench?.original.yields_nan && bench?.calibration;
  if (options.comparisons) {
    const measured = calibration && sensitivityIn((await bench.judge.sensitivities(calibration)).byName);
    for await (const { id, bytes, values } of comparisonsOf(
      source,
      conditions.valuesOf(baseline),
      scratch,
      measured || undefined,
    ))
      comparisons.push(
        await rowOf(id, bytes, values, id === 'fp16' ? rows[0].values_sha256 : id, errorOf(tensors, values)),
      );
  }
  await bench?.judge.dispose();

  const report: StudyReport = {
    semantic_hash: registryHash(registry),
    registry,
    registry_hash: registryHash(buildRegistry(((await conditions.jpeg()).payload as Digest).sha256)),
    source: facts,
    original: bench?.original ?? null,
    packs_calibrated: Boolean(calibration),
    preview_tensor: largest.name,
    conditions: rows,
    comparisons,
    notes: [...new Set(notes)],
  };
  replaceFile(path.join(folder, 'conditions.csv'), conditionsCsv(report));
  replaceFile(path.join(folder, 'layers.csv'), layersCsv(report));
  writeRecord(path.join(folder, REPORT_FILE), REPORT_FORMAT, report);
  return report;
}
