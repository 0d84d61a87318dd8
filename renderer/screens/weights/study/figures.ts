/** A study's charts: the size of each way of storing, against its error or loss. */
import type { Figure } from '../../../../core/charts/figure.ts';
import type { StudyReport } from '../../../../core/weights/study/report.ts';
import { studyRows } from '../../../../core/weights/study/table.ts';

const FAMILIES = {
  Packs: /^pack/,
  GGUF: /^q\d/,
  fp16: /^fp16/,
  PNG: /^png/,
  Protected: /^protected/,
  JPEG: /^jpeg/,
};

export function studyFigures(report: StudyReport): Figure[] {
  const rows = studyRows(report).sort((a, b) => a.bits_per_weight - b.bits_per_weight);
  const figure = (
    title: string,
    yLabel: string,
    key: 'loss' | 'kl_divergence' | 'relative_error',
  ): Figure => ({
    title,
    xLabel: 'Bits/weight',
    yLabel,
    logX: true,
    logY: key === 'kl_divergence',
    lines: Object.entries(FAMILIES).flatMap(([label, pattern], colour) => {
      const own = rows.filter((row) => pattern.test(row.condition_id) && row[key] !== null);
      const [x, y] = [own.map((row) => row.bits_per_weight), own.map((row) => row[key] as number)];
      return own.length > 0 ? { label, colour, x, y, look: 'points' as const } : [];
    }),
  });
  if (!report.original) return [{ ...figure('Error', 'Relative error', 'relative_error'), logY: true }];
  return [
    figure('Loss', 'Loss (nats/token)', 'loss'),
    figure('Divergence', 'KL divergence (nats/token)', 'kl_divergence'),
  ];
}
