/** Turns a study's report into rows, for tables and spreadsheets. */
import { toCsv } from '../../formats/tables/csv-export.ts';
import { formatList, formatLoss, plural } from '../../system/units.ts';
import type { ConditionRow, StudyRow, StudyReport } from './report.ts';

export type AnyRow = StudyRow & Partial<ConditionRow>;

export const studyRows = ({ conditions, comparisons }: StudyReport): AnyRow[] => [
  ...conditions,
  ...comparisons,
];

/** Undefined for the comparisons in a report of Anneal 0.1.0. */
export function nonFiniteOf({ diagnostics: found, nan_count, inf_count }: AnyRow) {
  if (found) return { nan: found.nan_count, infinite: found.posinf_count + found.neginf_count };
  return nan_count === undefined || inf_count === undefined
    ? undefined
    : { nan: nan_count, infinite: inf_count };
}

const WORDS: [RegExp, string][] = [
  [/^png_baseline$/, 'PNG'],
  [/^protected.*/, 'High bytes as PNG, low as JPEG'],
  [/^jpeg_q100_raw$/, 'JPEG, raw'],
  [/^jpeg_q100_repair_(?:layer_)?(zero|median|mean)/, 'JPEG, $1'],
  [/_clip_layer_mean_std_(\d)/, ', clipped at $1 σ'],
  [/_clip_layer_pct_([\d.]+)_[\d.]+/, ', clipped at $1 %'],
  [/^q(\d_0)$/, 'GGUF Q$1'],
  [/^pack_([\d.]+)_bits$/, 'Pack, $1 bits'],
  [/^pack_lossless$/, 'Pack, lossless'],
  [/^fp16$/, 'Raw fp16'],
];

export const conditionLabel = (id: string): string =>
  WORDS.reduce((text, [pattern, words]) => text.replace(pattern, words), id);

export function describeSizes({ conditions }: StudyReport): string {
  const larger = conditions.filter(({ bits_per_weight }) => bits_per_weight > 16).length;
  const count = larger === conditions.length ? 'All' : `${larger} of the`;
  return `${count} ${conditions.length} encodings are larger than the 16 bits of the fp16 that they hold.`;
}

/** `nameOf` shortens the paths of the text. Empty without losses. */
export function describeOriginal({ original, text }: StudyReport, nameOf = (file: string) => file): string {
  if (!original) return '';
  const named = text ? formatList(text.data.map(nameOf), 4) : 'a text that the report does not name';
  const field = text?.field ? ` (field "${text.field}")` : '';
  const where = `${plural(original.tokens, 'token')} of ${named}${field}`;
  if (original.yields_nan) return `The original yields NaN on ${where}: ${original.cause}.`;
  return `The original's loss is ${formatLoss(original.loss)}, on ${where}.`;
}

const csvOf = (rows: Record<string, string | number | boolean | null | undefined>[]) =>
  toCsv(
    Object.keys(rows[0]),
    rows.map((row) => Object.values(row)),
  );

export function conditionsCsv(report: StudyReport): string {
  return csvOf(
    studyRows(report).map(({ diagnostics: found, ...row }) => ({
      condition_id: row.condition_id,
      payload_bytes: row.payload_bytes,
      bits_per_weight: row.bits_per_weight,
      loss: row.loss,
      kl_divergence: row.kl_divergence,
      yields_nan: row.yields_nan,
      relative_error: row.relative_error,
      nan_count: found?.nan_count ?? row.nan_count,
      posinf_count: found?.posinf_count,
      neginf_count: found?.neginf_count,
      sign_mismatch_count: found?.sign_mismatch_count,
      exponent_mismatch_count: found?.exponent_mismatch_count,
      mantissa_mismatch_count: found?.mantissa_mismatch_count,
      finite_extreme_outlier_count: found?.finite_extreme_outlier_count,
      repaired_count: row.repair?.repaired_value_count,
      clipped_count: row.clip?.total_clipped_count,
      values_sha256: row.values_sha256,
      payload_sha256: row.payload_sha256,
      sample: row.sample,
      cause: row.cause,
      text: report.text?.data.join(', '),
    })),
  );
}

export function layersCsv({ conditions }: StudyReport): string {
  return csvOf(
    conditions.flatMap(({ condition_id, diagnostics, repair, clip }) =>
      diagnostics.layers.map((layer, index) => ({
        condition_id,
        ...layer,
        replacement: repair?.layer_records[index].replacement,
        repaired_count: repair?.layer_records[index].repaired_count,
        clip_lower: clip?.layers[index].lower,
        clip_upper: clip?.layers[index].upper,
        clipped_count: clip?.layers[index].changed_count,
      })),
    ),
  );
}
