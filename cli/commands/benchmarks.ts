/** The commands `anneal ingest` and `anneal tables`. */
import path from 'node:path';
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import type { IngestReport } from '../../core/benchmarks/ingest.ts';
import { EXPORT_FORMATS } from '../../core/benchmarks/query/requests.ts';
import { refusal } from '../../core/system/errors.ts';
import { isStream } from '../../core/system/streams.ts';
import { formatInteger, plural } from '../../core/system/units.ts';
import { overwriteOption, printBeside, type OverwriteOption } from '../output-file.ts';
import {
  confirmDeletion,
  formatOf,
  printResult,
  say,
  sayNotes,
  showProgress,
  subcommand,
  table,
  type JsonOption,
} from '../terminal.ts';

const MOST_LISTED = 20;

interface IngestOptions extends JsonOption, OverwriteOption {
  out?: string;
  table?: string;
  runs?: boolean;
  remove?: string[];
  machineLevel?: number | 'none';
  decimal?: 'point' | 'comma';
}

function parseLevel(text: string): number | 'none' {
  if (/^(\d+|none)$/.test(text)) return text === 'none' ? text : Number(text);
  throw new InvalidArgumentError('It is a whole number, or "none".');
}

/** A pipe's name says no format, and it gets CSV. */
const exportFormat = (out: string) =>
  isStream(path.resolve(out)) && !path.extname(out) ? 'csv' : formatOf(out, EXPORT_FORMATS);

function describeIngest(
  { rows, files, written, table: name }: IngestReport,
  out: string | undefined,
): string {
  const formats = new Map<string, { files: number; rows: number }>();
  for (const file of files) {
    const sum = formats.get(file.format ?? 'not read') ?? { files: 0, rows: 0 };
    formats.set(file.format ?? 'not read', { files: sum.files + 1, rows: sum.rows + file.rows });
  }
  return [
    table([
      ['FORMAT', 'FILES', 'ROWS'],
      ...[...formats].map(([format, sum]) => [format, formatInteger(sum.files), formatInteger(sum.rows)]),
    ]),
    '',
    ...written.map(
      (file) =>
        `${path.join(out ?? '', file.name)}: ${plural(file.rows, 'row')}, ${plural(file.columns, 'column')}`,
    ),
    ...(name === null ? [] : [`The table "${name}" has ${plural(rows, 'row')}.`]),
  ].join('\n');
}

function sayProblemsAndNotes({ files, notes }: IngestReport): void {
  const problems = files.filter(({ problem }) => problem);
  for (const file of problems.slice(0, MOST_LISTED)) say(`problem: ${file.path}: ${file.problem}`);
  if (problems.length > MOST_LISTED)
    say(`${plural(problems.length - MOST_LISTED, 'more file')} with a problem; --json lists all.`);
  const noted = files.filter((file) => file.notes.length > 0);
  const listed = noted.slice(0, 5).map((file) => `${file.path}: ${file.notes.join(' ')}`);
  sayNotes([
    ...listed,
    ...(noted.length > 5 ? [`${plural(noted.length - 5, 'more file')} with notes; --json lists all.`] : []),
    ...notes,
  ]);
}

export function addBenchmarkCommands(program: Command, call: Call): void {
  subcommand(program, 'ingest [paths...]', 'Merge folders and files of benchmark results into one table.')
    .option(
      '--out <folder>',
      'Write the rows to this folder, as full_raw.csv and as one more CSV file for each workload.',
    )
    .addOption(overwriteOption())
    .option(
      '--table <name>',
      "Add the rows to this table of the workspace. With no paths, read its sources again. Default: the first path's name, or Runs, unless --out is given.",
    )
    .option('--runs', "Add the workspace's own finished runs and sweeps as a source.")
    .option(
      '--remove <sources...>',
      'Remove these sources from the table, by the labels that `anneal tables list` shows.',
    )
    .option(
      '--machine-level <n>',
      'Which folders name the machines: 0 for the folder that is given, 1 for those in it, and so on, or none. Default: 1.',
      parseLevel,
    )
    .option(
      '--profile <file>',
      "A JSON file of rules for workloads, models, GPUs, file names and metrics. Default: the workspace's profile.",
    )
    .option('--encoding <name>', 'The encoding of any files that are not Unicode. Default: Latin-1.')
    .addOption(
      new Option(
        '--decimal <mark>',
        'The decimal mark, for tables in which a number such as 1,234 is ambiguous. Default: what the other cells show.',
      ).choices(['point', 'comma']),
    )
    .action(async (paths: string[], { machineLevel, decimal, ...options }: IngestOptions) => {
      if (paths.length === 0 && !options.runs && options.table === undefined)
        throw refusal(
          'no-data',
          'There is nothing to ingest.',
          'Give a folder, files, --runs, or a --table to update.',
        );
      const request = {
        ...options,
        paths,
        table:
          options.table ??
          (options.out ? undefined : paths.length > 0 ? path.basename(path.resolve(paths[0])) : 'Runs'),
        machineLevel: machineLevel === 'none' ? null : machineLevel,
        decimal: decimal && ({ point: '.', comma: ',' } as const)[decimal],
      };
      const report = await call('benchmarks.ingest', request, { emit: showProgress });
      sayProblemsAndNotes(report);
      printResult(options, report, () => describeIngest(report, options.out));
    });

  const tables = program.command('tables').description("Work with the workspace's benchmark tables.");

  subcommand(tables, 'list', 'List the tables and their sources.').action(async (options: JsonOption) => {
    const found = await call('benchmarks.list', {});
    sayNotes(found.problems.map(({ message }) => message));
    const listed = found.tables.map(({ name, rows, updatedAt, columns, sources }) => ({
      name,
      rows,
      updated_at: updatedAt,
      columns,
      sources: sources.map((source) => ({
        label: source.label,
        path: source.path,
        machine_level: source.machineLevel,
        rows: source.rows,
        files: source.files,
      })),
    }));
    const lines = listed.map(({ name, rows, sources }) => [
      name,
      formatInteger(rows),
      sources.map(({ label }) => label).join(', '),
    ]);
    printResult(options, listed, () => table([['TABLE', 'ROWS', 'SOURCES'], ...lines]));
  });

  subcommand(
    tables,
    'query <table> [sql]',
    "Run a SELECT on a table's `results` or `files`. Without SQL, select every row of `results`.",
  )
    .option(
      '--out <file>',
      'Write the whole result to a .csv, .parquet or .json file, instead of printing its first 10,000 rows. /dev/stdout gets CSV.',
    )
    .addOption(overwriteOption())
    .action(
      async (
        name: string,
        sql = 'FROM results',
        options: JsonOption & OverwriteOption & { out?: string },
      ) => {
        const [what, { out, overwrite }] = [{ table: name, sql: sql as string }, options];
        if (out === undefined) {
          const { columns, rows, isCut } = await call('benchmarks.sql', what);
          sayNotes(
            isCut ? [`These are the first ${plural(rows.length, 'row')}. --out writes them all.`] : [],
          );
          const names = columns.map((column) => column.name);
          return printResult(options, { columns: names, rows, is_cut: isCut }, () =>
            table([names, ...rows.map((row) => row.map((cell) => String(cell ?? '')))]),
          );
        }
        const { rows, notes } = await call('benchmarks.export', {
          what,
          format: exportFormat(out),
          out,
          overwrite,
        });
        sayNotes(notes);
        printBeside([out], options, { out: path.resolve(out), rows }, () => `${out}: ${plural(rows, 'row')}`);
      },
    );

  subcommand(tables, 'delete <table>', 'Delete a table. The files that it was read from stay.')
    .option('--yes', 'Delete without asking.')
    .action(async (name: string, options: JsonOption & { yes?: boolean }) => {
      if (!options.yes) await confirmDeletion(`the table "${name}"`);
      const { notes } = await call('benchmarks.delete', { table: name });
      sayNotes(notes);
      printResult(options, { table: name, notes }, () => `Deleted "${name}".`);
    });

  subcommand(
    tables,
    'profile',
    "Print the workspace's profile, to edit and give to `anneal ingest --profile`.",
  ).action(async (options: JsonOption) => {
    const text = await call('benchmarks.profile', {});
    printResult(options, { text }, () => text.trimEnd());
  });
}
