/** The files that `anneal sweep show` writes: tables, figures and the report. */
import path from 'node:path';
import type { Command } from 'commander';
import type { Call } from '../../../core/api/api.ts';
import type { Figure } from '../../../core/charts/figure.ts';
import { figurePdf } from '../../../core/charts/pdf.ts';
import { figureSvg } from '../../../core/charts/svg.ts';
import { documentHtml, type Document } from '../../../core/report/document.ts';
import { tableCsv, tableLatex, tableMarkdown } from '../../../core/report/table.ts';
import type { NamedFit } from '../../../core/scaling/compare.ts';
import { freeName } from '../../../core/sweep/design/names.ts';
import { resultsCsv } from '../../../core/sweep/results/branch-records.ts';
import { comparisonsOf } from '../../../core/sweep/results/comparisons.ts';
import { figuresOf, sweepDocument, tablesOf } from '../../../core/sweep/results/document.ts';
import { exportInputs } from '../../../core/sweep/results/export-inputs.ts';
import { comparisonsCsv } from '../../../core/sweep/results/finding-records.ts';
import type { SweepReport } from '../../../core/sweep/results/report.ts';
import { refusal } from '../../../core/system/errors.ts';
import { statIfPresent } from '../../../core/system/files.ts';
import { userPath } from '../../../core/system/paths.ts';
import { plural } from '../../../core/system/units.ts';
import { outputFile, overwriteOption, type OverwriteOption } from '../../output-file.ts';
import { say } from '../../terminal.ts';

const FILE_FLAGS = {
  csv: 'csv',
  svg: 'svg',
  pdf: 'pdf',
  latex: 'tex',
  markdown: 'md',
  html: 'html',
} as const;
type Flag = keyof typeof FILE_FLAGS;
export type ExportOptions = OverwriteOption & Partial<Record<Flag | 'export', string>>;

interface Output {
  file: string;
  format: (typeof FILE_FLAGS)[Flag];
  content: () => string | Promise<Uint8Array>;
}

export function addExportOptions(command: Command): Command {
  return command
    .option('--csv <file>', 'Write a CSV file with a row for each branch. `anneal fit` reads it.')
    .option(
      '--svg <file>',
      'Draw the comparisons, the optima, the final losses, the law and the curves into an SVG file.',
    )
    .option('--pdf <file>', 'Draw the same into a PDF file, a chart to a page.')
    .option('--latex <file>', 'Write the tables as LaTeX. They need the package booktabs.')
    .option('--markdown <file>', 'Write the tables as Markdown.')
    .option(
      '--html <file>',
      'Write one self-contained report: the answer, tables, figures, settings and the command that repeats the sweep.',
    )
    .option(
      '--export <folder>',
      'Write the report, each figure as PDF and SVG, and each table as LaTeX, Markdown and CSV into this folder.',
    )
    .addOption(overwriteOption());
}

const givenFlags = (options: ExportOptions) =>
  (Object.keys(FILE_FLAGS) as Flag[]).filter((flag) => options[flag] !== undefined);

export const exportedFiles = (options: ExportOptions) => givenFlags(options).map((flag) => options[flag]);

function drawable(document: Document): Figure[] {
  const figures = figuresOf(document);
  if (figures.length > 0) return figures;
  throw refusal('no-results', 'The sweep has no loss to draw yet.', 'Wait for a branch to finish.');
}

function flagOutputs(report: SweepReport, document: Document, options: ExportOptions): Output[] {
  const contents: Record<Flag, Output['content']> = {
    csv: () => resultsCsv(report),
    svg: () => figureSvg(drawable(document)),
    pdf: () => figurePdf(drawable(document)),
    latex: () => tablesOf(document).map(tableLatex).join('\n'),
    markdown: () => tablesOf(document).map(tableMarkdown).join('\n'),
    html: () => documentHtml(document),
  };
  return givenFlags(options).map((flag) => ({
    file: options[flag] as string,
    format: FILE_FLAGS[flag],
    content: contents[flag],
  }));
}

/** Names the files of one folder by their titles, without the place of a comparison, which moves as a sweep grows. */
function namer(): (title: string) => string {
  const taken = new Set<string>();
  return (title) => {
    const words =
      title
        .replace(/ at size .*|,.*/s, '')
        .toLowerCase()
        .match(/[a-z\d_]+/g) ?? [];
    const name = freeName(words.join('-').slice(0, 80), (each) => taken.has(each));
    taken.add(name);
    return name;
  };
}

function folderOutputs(report: SweepReport, document: Document, folder: string): Output[] {
  if (statIfPresent(userPath(folder))?.isDirectory() === false)
    throw refusal(
      'out-taken',
      `${userPath(folder)} is a file.`,
      'Give {setting:export} the name of a folder.',
    );
  const output = (name: string, format: Output['format'], content: Output['content']): Output => ({
    ...{ file: path.join(folder, `${name}.${format}`), format, content },
  });
  const [comparisons, figureName, tableName] = [comparisonsOf(report), namer(), namer()];
  return [
    output('report', 'html', () => documentHtml(document)),
    output('branches', 'csv', () => resultsCsv(report)),
    ...(comparisons.length > 0 ? [output('comparisons', 'csv', () => comparisonsCsv(comparisons))] : []),
    ...figuresOf(document).flatMap((figure) => {
      const name = path.join('figures', figureName(figure.title));
      return [output(name, 'svg', () => figureSvg([figure])), output(name, 'pdf', () => figurePdf([figure]))];
    }),
    ...tablesOf(document).flatMap((table) => {
      const name = path.join('tables', tableName(table.title));
      return [
        output(name, 'tex', () => tableLatex(table)),
        output(name, 'md', () => tableMarkdown(table)),
        output(name, 'csv', () => tableCsv(table)),
      ];
    }),
  ];
}

/** Every name is checked, and every content made, before the first file is written. */
export async function exportSweep(
  call: Call,
  report: SweepReport,
  fits: NamedFit[],
  options: ExportOptions,
): Promise<void> {
  const flags = givenFlags(options);
  if (flags.length === 0 && options.export === undefined) return;
  const isDrawn = options.export !== undefined || flags.some((flag) => ['svg', 'pdf', 'html'].includes(flag));
  const document = sweepDocument(report, fits, isDrawn ? await call('sweeps.curves', { id: report.id }) : []);
  const inFolder = options.export === undefined ? [] : folderOutputs(report, document, options.export);
  const outputs = [...flagOutputs(report, document, options), ...inFolder];
  const inputs = exportInputs(report);
  const writers = outputs.map(({ file, format }) => outputFile(file, format, inputs, options));
  const contents = [];
  for (const { content } of outputs) contents.push(await content());
  contents.forEach((content, i) => writers[i](content));
  if (options.export !== undefined)
    say(`Wrote ${plural(inFolder.length, 'file')} into ${userPath(options.export)}.`);
}
