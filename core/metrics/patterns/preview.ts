/** What patterns match in a job's log so far, and which patterns the job might want. */
import { attemptFiles, attemptsOf, jobFiles, readName } from '../../jobs/store/folder.ts';
import { isActive } from '../../jobs/store/job-state.ts';
import { listJobs } from '../../jobs/store/registry.ts';
import { attemptState } from '../../jobs/store/state.ts';
import { refusal, unlessFailing } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { formatInteger } from '../../system/units.ts';
import { compilePatterns, hasStep, withPlaces, type Capture } from './compile.ts';
import { logPages, PAGE_BYTES, placeAt, type LogLine } from './log-lines.ts';
import { addPoints, matchPage, noteLongLines, type Counting, type PointSink } from './match.ts';
import { readPatterns } from './sources.ts';
import { suggestPatterns } from './suggest.ts';

/** Of a longer log, half of this is read from its start, and half from its end. */
const PREVIEW_BYTES = 4_000_000;
const [LAST_MATCHES, LAST_LINES, SHOWN_CHARACTERS] = [4, 6, 400];
const EARLIER_JOBS = 10;

export interface PatternPreview {
  /** For each pattern, how many lines it matches. */
  matches: number[];
  series: { name: string; count: number; lastStep: number; last: number }[];
  /** No pattern has a step. */
  isCounted: boolean;
  /** Each pattern's last matches and the log's last lines, in the log's order. A value has its `name`. */
  lines: { text: string; name?: string }[][];
  /** Where the log is too long for all of it to be tried. */
  sample: { bytes: number; of: number } | null;
  notes: string[];
}

export interface PatternOffer {
  patterns: { text: string }[];
  /** Of the job that has them. Without one, they are made from the log. */
  name?: string;
}

export interface JobPatterns {
  saved: { text: string }[];
  offers: PatternOffer[];
}

function logsOf(folder: string) {
  const files = attemptsOf(folder).map((attempt) => attemptFiles(folder, attempt).log);
  const logs = files.map((file) => ({ file, size: statIfPresent(file)?.size ?? 0 }));
  return { logs, total: logs.reduce((sum, { size }) => sum + size, 0) };
}

/** The pages of the attempts' logs, as one log; of a longer one than `most` bytes, those at its start and its end. */
function* sampledPages(folder: string, most: number): Generator<{ file: string; lines: LogLine[] }> {
  const isFinished = !isActive(attemptState(folder).state);
  const { logs, total } = logsOf(folder);
  const spans =
    total <= most + PAGE_BYTES
      ? [[0, total]]
      : [
          [0, most / 2],
          [total - most / 2, total],
        ];
  for (const [from, to] of spans) {
    let before = 0;
    for (const { file, size } of logs) {
      const place = placeAt(Math.max(0, from - before));
      if (size > 0)
        for (const lines of logPages(file, place, isFinished || before + size < total, to - before))
          if (lines) yield { file, lines };
      before += size;
    }
  }
}

function inPieces(text: string, captures: Capture[]): PatternPreview['lines'][number] {
  const pieces = [];
  const plain = (part: string) => ({
    text: part.length > SHOWN_CHARACTERS ? `${part.slice(0, SHOWN_CHARACTERS).toWellFormed()}…` : part,
  });
  let end = 0;
  for (const capture of captures.toSorted((a, b) => a.start - b.start)) {
    if (capture.start < end) continue;
    pieces.push(plain(text.slice(end, capture.start)), { ...plain(capture.text), name: capture.name });
    end = capture.start + capture.text.length;
  }
  return [...pieces, plain(text.slice(end))].filter((piece) => piece.text !== '');
}

/** It refuses patterns that are not valid, or that take too long. */
export function previewPatterns(folder: string, written: string[], most = PREVIEW_BYTES): PatternPreview {
  const patterns = compilePatterns(written);
  const series = new Map<string, PatternPreview['series'][number]>();
  const faults = new Map<string, number>();
  const sink: PointSink = {
    add: (name, lastStep, last) =>
      series.set(name, { name, count: (series.get(name)?.count ?? 0) + 1, lastStep, last }),
    fault: (what) => faults.set(what, (faults.get(what) ?? 0) + 1),
  };
  const matches = patterns.map(() => 0);
  const countings = new Map<string, Counting>();
  const shown: { order: number; line: LogLine }[][] = [[], ...patterns.map(() => [])];
  let order = 0;
  for (const { file, lines } of sampledPages(folder, most)) {
    const matched = matchPage(patterns, lines);
    if (!matched) {
      const hint =
        'Avoid a repeat inside a repeat, such as (a+)+, or write a template: step {step} * loss {loss}';
      throw refusal('slow-pattern', 'The regular expression backtracks for too long on this log.', hint);
    }
    const counting = countings.get(file) ?? { step: 0, series: [] };
    countings.set(file, counting);
    noteLongLines(patterns, lines, sink);
    addPoints(patterns, matched, counting, sink);
    const placed = (last: LogLine[]) =>
      last.map((line) => ({ line, order: order + lines.lastIndexOf(line) }));
    shown[0] = [...shown[0], ...placed(lines.slice(-LAST_LINES))].slice(-LAST_LINES);
    patterns.forEach((_, at) => {
      const own = matched.filter((each) => each.matches[at]).map(({ line }) => line);
      matches[at] += own.length;
      shown[at + 1] = [...shown[at + 1], ...placed(own.slice(-LAST_MATCHES))].slice(-LAST_MATCHES);
    });
    order += lines.length;
  }
  const excerpt = [...new Map(shown.flat().map(({ order, line }) => [order, line]))].sort(
    ([a], [b]) => a - b,
  );
  const capturesIn = (line: LogLine) =>
    matchPage(patterns.map(withPlaces), [line])?.[0]?.matches.flatMap((each) => each ?? []) ?? [];
  const { total } = logsOf(folder);
  return {
    matches,
    series: [...series.values()],
    isCounted: !hasStep(patterns),
    lines: excerpt.map(([, line]) => inPieces(line.text, capturesIn(line))),
    sample: total > most + PAGE_BYTES ? { bytes: most, of: total } : null,
    notes: [...faults].map(
      ([what, count]) => `In the log, ${what}${count > 1 ? ` (${formatInteger(count)} times)` : ''}.`,
    ),
  };
}

/** Those of the last job of this name, or else of the last job whose patterns fit this log too. */
function earlierPatterns(folder: string): { name: string; patterns: string[] } | undefined {
  const ownName = readName(folder);
  const others = listJobs()
    .flatMap((job) => {
      const savedAt = job.folder !== folder && statIfPresent(jobFiles(job.folder).patterns)?.mtimeMs;
      return savedAt ? { ...job, savedAt, name: unlessFailing(() => readName(job.folder)) ?? job.id } : [];
    })
    .sort((a, b) => Number(b.name === ownName) - Number(a.name === ownName) || b.savedAt - a.savedAt);
  for (const { name, folder: other } of others.slice(0, EARLIER_JOBS)) {
    const patterns = unlessFailing(() => readPatterns(other)) ?? [];
    const fits = () => unlessFailing(() => previewPatterns(folder, patterns, PAGE_BYTES))?.series.length;
    if (patterns.length > 0 && (name === ownName || fits())) return { name, patterns };
  }
}

export function jobPatterns(folder: string): JobPatterns {
  const asTexts = (patterns: string[]) => patterns.map((text) => ({ text }));
  const earlier = earlierPatterns(folder);
  const lines = [...sampledPages(folder, PAGE_BYTES)].flatMap((page) => page.lines.map(({ text }) => text));
  const suggested = suggestPatterns(lines).filter((pattern) => !earlier?.patterns.includes(pattern));
  return {
    saved: asTexts(unlessFailing(() => readPatterns(folder)) ?? []),
    offers: [
      ...(earlier ? [{ name: earlier.name, patterns: asTexts(earlier.patterns) }] : []),
      ...suggested.map((pattern) => ({ patterns: asTexts([pattern]) })),
    ],
  };
}
