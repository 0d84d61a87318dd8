/** Formats the results of `anneal weights` for a terminal. */
import {
  formatList,
  formatBytes,
  formatCompact,
  formatInteger,
  formatLoss,
  formatShare,
  formatValue,
  MISSING,
  plural,
} from '../../core/system/units.ts';
import type { Difference } from '../../core/weights/analysis/diff.ts';
import { nonFiniteTotal } from '../../core/weights/analysis/histogram.ts';
import type { TensorList } from '../../core/weights/analysis/inspect.ts';
import type { TensorStatistics } from '../../core/weights/analysis/statistics.ts';
import { formatBound } from '../../core/weights/analysis/value-text.ts';
import type { PackReport } from '../../core/weights/pack/pack.ts';
import type { StudyReport } from '../../core/weights/study/report.ts';
import { describeOriginal, describeSizes, nonFiniteOf, studyRows } from '../../core/weights/study/table.ts';
import { table } from '../terminal.ts';

const oneLine = (name: string) => name.replace(/\s+/g, ' ');
const countOrMissing = (count: number | undefined) => (count === undefined ? MISSING : formatInteger(count));

export function describeInventory(
  { tensors, weights, bytes }: TensorList,
  measured: TensorStatistics[],
): string {
  const rows = tensors.map(({ name, dtype, shape }, index) => {
    const found = measured.at(index);
    const figures = found
      ? [...[found.min, found.max].map(formatBound), ...[found.mean, found.std].map(formatValue)]
      : [];
    const nonFinite = found ? [formatInteger(found.nan_count + found.inf_count)] : [];
    return [oneLine(name), dtype, shape.join(' × ') || 'scalar', ...figures, ...nonFinite];
  });
  const head = [
    'TENSOR',
    'TYPE',
    'SHAPE',
    ...(measured.length > 0 ? ['MIN', 'MAX', 'MEAN', 'STD', 'NAN OR INF'] : []),
  ];
  return `${table([head, ...rows])}\n\n${plural(tensors.length, 'tensor')}, ${formatCompact(weights)} weights, ${formatBytes(bytes)}`;
}

export function describeStudy(report: StudyReport, out: string): string {
  const { original } = report;
  const anyRuined = studyRows(report).some(({ cause }) => cause);
  const rows = studyRows(report).map((row) => [
    row.condition_id,
    row.bits_per_weight.toFixed(2),
    formatShare(row.relative_error),
    countOrMissing(nonFiniteOf(row)?.nan),
    ...(original
      ? row.yields_nan
        ? ['NaN', 'NaN']
        : [formatLoss(row.loss), formatValue(row.kl_divergence)]
      : []),
    ...(anyRuined ? [row.cause ?? ''] : []),
  ]);
  const head = [
    'CONDITION',
    'BITS/WEIGHT',
    'REL ERROR',
    'NAN',
    ...(original ? ['LOSS', 'KL'] : []),
    ...(anyRuined ? ['CAUSE'] : []),
  ];
  return [
    table([head, ...rows]),
    '',
    describeSizes(report),
    ...(original ? [describeOriginal(report)] : []),
    `The report is in ${out}.`,
  ].join('\n');
}

export function describePack(report: PackReport, out: string): string {
  const { bytes, ratio, original_bytes, bits_per_weight, loss, original_loss, evaluation_tokens } = report;
  const losses = `${report.yields_nan ? 'NaN' : formatLoss(loss)}, against ${formatLoss(original_loss)} before`;
  return table([
    ['Pack', out],
    ['Size', `${formatBytes(bytes)}, ${formatShare(ratio)} of ${formatBytes(original_bytes)}`],
    ['Bits/weight', bits_per_weight?.toFixed(3) ?? MISSING],
    [
      'Error',
      report.lossless
        ? 'none: it is lossless'
        : `${formatShare(report.relative_error)}, at most ${formatValue(report.max_abs_error)}`,
    ],
    ...(evaluation_tokens ? [['Loss', `${losses}, on ${plural(evaluation_tokens, 'token')}`]] : []),
  ]);
}

export function describeDifference(difference: Difference): string {
  const row = (name: string, each: Omit<Difference['layers'][number], 'layer'>) => [
    oneLine(name),
    formatShare(each.relative_error),
    formatValue(each.max_abs_error),
    ...[each.sign_mismatch_count, each.exponent_mismatch_count, each.mantissa_mismatch_count].map(
      formatInteger,
    ),
    formatInteger(nonFiniteTotal(each)),
  ];
  const unmatched = {
    'Only in A': difference.only_in_a,
    'Only in B': difference.only_in_b,
    'Different shape': difference.other_shape,
  };
  return [
    table([
      ['TENSOR', 'REL ERROR', 'MAX ERROR', 'SIGN', 'EXPONENT', 'MANTISSA', 'NAN OR INF'],
      ...difference.layers.map((layer) => row(layer.layer, layer)),
      row('All', difference),
    ]),
    ...Object.entries(unmatched).flatMap(([label, names]) =>
      names.length > 0 ? `${label}: ${formatList(names)}` : [],
    ),
  ].join('\n');
}
