/** `anneal metrics`: a job's series as a table, as JSON or as CSV, and the patterns that read them from its log. */
import { once } from 'node:events';
import path from 'node:path';
import { Option, type Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import { formatReading } from '../../core/charts/ticks.ts';
import { readSpec } from '../../core/jobs/store/folder.ts';
import { requireJob } from '../../core/jobs/store/registry.ts';
import { seriesCsvParts } from '../../core/metrics/csv.ts';
import { importTaskSchema } from '../../core/metrics/import/task.ts';
import { jobSources, seriesOf } from '../../core/metrics/job-series.ts';
import type { PatternPreview } from '../../core/metrics/patterns/preview.ts';
import type { SeriesInfo } from '../../core/metrics/queries.ts';
import type { SeriesStore } from '../../core/metrics/store/store.ts';
import { refusal } from '../../core/system/errors.ts';
import { formatBytes, formatInteger, formatList, MISSING, plural } from '../../core/system/units.ts';
import { inTerminalWords } from '../../core/system/wording.ts';
import { idOf } from '../job-names.ts';
import { outputFile, overwriteOption, printBeside, type OverwriteOption } from '../output-file.ts';
import { reconnect } from '../remote.ts';
import { printResult, say, sayNotes, subcommand, table, type JsonOption } from '../terminal.ts';

const NUMBERS_AT_ONCE = 50_000;

interface Options extends JsonOption, OverwriteOption {
  series?: string[];
  csv?: string;
  pattern?: string[];
  clearPatterns?: boolean;
}

const repeated = (value: string, earlier: string[] = []) => [...earlier, value];

/** A name itself wins over what its stars would stand for. */
function chosenSeries(all: SeriesInfo[], wanted?: string[]): SeriesInfo[] {
  if (!wanted) return all;
  const chosen = wanted.flatMap((given) => {
    const exact = all.filter(({ name }) => name === given);
    const found = exact.length > 0 ? exact : all.filter(({ name }) => fitsStars(name, given));
    if (found.length > 0) return found;
    const names = formatList(all.map(({ name }) => `"${name}"`));
    throw refusal(
      'no-such-series',
      `The job has no series "${given}".`,
      names ? `It has ${names}.` : 'It has none so far.',
    );
  });
  return [...new Set(chosen)];
}

function fitsStars(name: string, given: string): boolean {
  const [first, ...parts] = given.split('*');
  const last = parts.pop();
  if (last === undefined || !name.startsWith(first)) return false;
  let from = first.length;
  for (const part of parts) {
    const at = name.indexOf(part, from);
    if (at < 0) return false;
    from = at + part.length;
  }
  return name.slice(from).endsWith(last);
}

function* numbersJson(numbers: Float64Array): Generator<string> {
  for (let first = 0; first < numbers.length; first += NUMBERS_AT_ONCE) {
    const part = JSON.stringify(Array.from(numbers.subarray(first, first + NUMBERS_AT_ONCE)));
    yield `${first > 0 ? ',' : ''}${part.slice(1, -1)}`;
  }
}

/** In parts, because all of it may be longer than a string can be. JSON has no NaN and no infinity, so `not_finite` tells what each null is. */
function* metricsJson(head: object, store: SeriesStore, series: SeriesInfo[]): Generator<string> {
  yield `${JSON.stringify(head, null, 2).slice(0, -2)},\n  "series": {`;
  for (const [at, { name, notFiniteAt }] of series.entries()) {
    const { steps, values } = store.points(name);
    yield `${at > 0 ? ',' : ''}\n    ${JSON.stringify(name)}: {"steps": [`;
    yield* numbersJson(steps);
    yield '], "values": [';
    yield* numbersJson(values);
    const others =
      notFiniteAt === null
        ? []
        : Array.from(
            values.filter((value) => !Number.isFinite(value)),
            String,
          );
    yield others.length > 0 ? `], "not_finite": ${JSON.stringify(others)}}` : ']}';
  }
  yield '\n  }\n}\n';
}

function seriesTable(series: SeriesInfo[]): string {
  const extreme = (value: number) => (Number.isNaN(value) ? MISSING : formatReading(value));
  const rows = series.map(({ name, format, count, lastStep, last, min, max }) => [
    name.replace(/\s+/g, ' '),
    formatInteger(count),
    formatReading(lastStep) + (format === 'gpus' ? ' s' : ''),
    formatReading(last),
    extreme(min),
    extreme(max),
  ]);
  return table([['SERIES', 'POINTS', 'LAST STEP', 'LAST', 'MIN', 'MAX'], ...rows]);
}

function sayMatches({ matches, lines, sample, isCounted }: PatternPreview): void {
  const where = sample ? ` in the first and last ${formatBytes(sample.bytes / 2)} of the log` : '';
  matches.forEach((count, at) => {
    const subject = matches.length > 1 ? `Pattern ${at + 1}` : 'The pattern';
    say(
      count > 0
        ? `${subject} matches ${plural(count, 'line')}${where}.`
        : `warning: ${subject} matches no line${where} so far.`,
    );
  });
  const matched = lines.filter((pieces) => pieces.some(({ name }) => name !== undefined));
  say(
    matched.length > 0 ? 'The last matches:' : lines.length > 0 ? 'The log ends with:' : 'The log is empty.',
  );
  for (const pieces of matched.length > 0 ? matched : lines)
    say(`  ${pieces.map(({ text, name }) => (name === undefined ? text : `[${name}=${text}]`)).join('')}`);
  if (isCounted) say('note: No pattern has {step}, so the matches are counted.');
}

async function howToGetSeries(call: Call, id: string): Promise<string> {
  const { offers } = await call('patterns.get', { id });
  const quoted = (text: string) => `'${text.replaceAll("'", String.raw`'\''`)}'`;
  const flags = offers.at(0)?.patterns.map(({ text }) => `--pattern ${quoted(text)}`);
  const example = `anneal metrics ${id} ${flags?.join(' ') ?? "--pattern 'step {step} | loss {loss}'"}`;
  return ` A script can append JSON lines to $ANNEAL_METRICS, and a pattern can read what it prints:\n  ${example}`;
}

/** The files that the job's series were read from. */
function logFiles(folder: string, store: SeriesStore): string[] {
  const imported = importTaskSchema.safeParse(readSpec(folder).task).data;
  if (!imported) return jobSources(folder).map(({ file }) => file);
  return [
    imported.path,
    ...store.sourceKeys.map((key) => path.resolve(imported.path, imported.keysFrom, key)),
  ];
}

export function addMetricsCommand(program: Command, call: Call): void {
  subcommand(
    program,
    'metrics <id>',
    "List a job's series. With --json, print every point of each. A job is given by its id, its folder or its name.",
  )
    .option(
      '--series <name>',
      'Only this series, in which * stands for any text. It may be given several times.',
      repeated,
    )
    .option('--csv <file>', 'Write every point to a CSV file, a row for each.')
    .addOption(overwriteOption())
    .option(
      '--pattern <pattern>',
      "Read series from the job's log, from its start: 'step {step} | loss {loss}', or a regular expression with named groups. It may be given several times. They are saved in the place of the job's patterns.",
      repeated,
    )
    .addOption(
      new Option('--clear-patterns', "Remove the job's patterns, and the series that they made.").conflicts(
        'pattern',
      ),
    )
    .action(async (job: string, options: Options) => {
      const id = await idOf(call, job);
      await reconnect(call, id);
      if (options.clearPatterns) await call('patterns.save', { id, patterns: [] });
      if (options.pattern) sayMatches(await call('patterns.save', { id, patterns: options.pattern }));
      const { name, state, remote, argv, variables } = await call('runs.get', { id });
      if (remote?.lost) say(`warning: the series may be behind. ${remote.lost.message}`);

      // Read here, and not by a sidecar: every series is then of one moment, and no point crosses between processes.
      const store = await seriesOf(requireJob(id));
      const { settings, notes, series: all } = store.describe();
      sayNotes(notes);
      const series = chosenSeries(all, options.series);
      if (options.csv !== undefined) {
        const writeCsv = outputFile(options.csv, 'csv', logFiles(requireJob(id).folder, store), options);
        writeCsv(
          seriesCsvParts(
            [{ id, name, store }],
            series.map((info) => info.name),
          ),
        );
        const points = series.reduce((sum, { count }) => sum + count, 0);
        const result = { id, name, file: options.csv, points };
        return printBeside(
          [options.csv],
          options,
          result,
          () => `Wrote ${plural(points, 'point')} to ${options.csv}.`,
        );
      }
      if (options.json) {
        const head = {
          id,
          name,
          state,
          notes: notes.map(inTerminalWords),
          settings: Object.fromEntries(settings),
        };
        for (const part of metricsJson(head, store, series))
          if (!process.stdout.write(part)) await once(process.stdout, 'drain');
        return;
      }
      const advice = series.length === 0 && (argv ?? variables) ? await howToGetSeries(call, id) : '';
      printResult(options, { series, text: advice }, () =>
        series.length > 0 ? seriesTable(series) : `${id} has no series.${advice}`,
      );
    });
}
