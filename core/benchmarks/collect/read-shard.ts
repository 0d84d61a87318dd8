/** Reads one thread's part of a source into a spool, and reports on each file. A bad file stops no other. */
import { ReadWarnings } from '../../formats/tables/warnings.ts';
import { AnnealError } from '../../system/errors.ts';
import type { Spool } from '../store/spool.ts';
import type { FileReport } from '../store/tables.ts';
import { mergeCsvAndJsonCopies, VllmSweepRuns } from './duplicates.ts';
import { LOG, OTHER, whyUnreadable, type SourceFile } from './files.ts';
import { FileReader, type FileRows, type ReadOptions } from './read-file.ts';
import { RowWriter, type SpoolJob } from './rows.ts';

export interface Shard extends SpoolJob {
  files: SourceFile[];
  options: ReadOptions;
}

export interface ShardResult {
  spool: Spool;
  files: FileReport[];
  /** A file was refused for lack of room for its columns. */
  isFull?: boolean;
}

interface Opened {
  reading: FileRows | null;
  warnings: ReadWarnings;
  /** Its rows are also in another file, so it is no problem if none is left. */
  isDuplicate?: boolean;
}

/** Whether it is in the layout of a known tool or of the lab, rather than just any CSV or JSON. */
export const hasKnownLayout = (reading: FileRows | null): boolean =>
  reading !== null && !['csv', 'json'].includes(reading.reader.format);

export function fileReport(
  { label, file }: Pick<SourceFile, 'label' | 'file'>,
  format: string | null,
  rows: number,
  { problems, unlisted, notes }: ReadWarnings,
): FileReport {
  const texts = problems.map(({ line, text }) => (line === null ? text : `Line ${line}: ${text}`));
  if (unlisted > 0) texts.push(`And ${unlisted} more.`);
  const line = problems.find((problem) => problem.line !== null)?.line ?? null;
  return { path: label, file, format, rows, problem: texts.join(' ') || null, line, notes: [...notes] };
}

/** An error becomes the file's problem. A fault of the disk that is written to is not the file's, and ends the ingest. */
function orProblem<Result>({ file }: SourceFile, warnings: ReadWarnings, work: () => Result): Result | null {
  try {
    return work();
  } catch (error) {
    if (error instanceof AnnealError) warnings.problem(`${error.message.replace(file, 'It')} ${error.hint}`);
    else if (error instanceof RangeError)
      warnings.problem('It is nested too deeply, or too large. Split it.');
    else if ((error as NodeJS.ErrnoException).syscall === 'write') throw error;
    else warnings.problem(whyUnreadable(error));
    return null;
  }
}

function unread(reason: string): Opened {
  const warnings = new ReadWarnings();
  warnings.problem(reason);
  return { reading: null, warnings };
}

function open(reader: FileReader, file: SourceFile): Opened {
  const warnings = new ReadWarnings();
  if (file.sameAs) {
    warnings.note(`It is another way to ${file.sameAs}, which is read once.`);
    return { reading: null, warnings, isDuplicate: true };
  }
  if (file.problem) return unread(file.problem);
  if (file.kind === OTHER)
    return unread(
      'It was not read, as it is not named as CSV or JSON. If it is either, rename it or give it by itself.',
    );
  const reading = orProblem(file, warnings, () => reader.read(file.file, warnings));
  if (file.kind === LOG && !hasKnownLayout(reading))
    return unread(
      'It was not read, as no known tool wrote it. If it is a table, rename it or give it by itself.',
    );
  if (!reading?.isExport || file.folders.length === 0) return { reading, warnings };
  warnings.note('It is an earlier export, whose rows would be doubled. To read it, give it by itself.');
  const withoutRows = { ...reading, reader: { ...reading.reader, format: 'export' }, parts: [] };
  return { reading: withoutRows, warnings, isDuplicate: true };
}

export function readShard(shard: Shard, onProgress?: (fraction: number) => void): ShardResult {
  const reader = new FileReader(shard.profile, shard.options);
  const writer = new RowWriter(shard);
  const sweepRuns = new VllmSweepRuns();

  function write(file: SourceFile, { reading, warnings, isDuplicate }: Opened): FileReport {
    const rows = orProblem(file, warnings, () => {
      const rest = reading && sweepRuns.withoutSeen(reading, file.stem, warnings);
      isDuplicate ||= rest !== null;
      return reading && writer.write(file, rest ?? reading);
    });
    if (!rows && !isDuplicate && warnings.problems.length === 0) warnings.problem('It has no rows.');
    return fileReport(file, reading?.reader.format ?? null, rows ?? 0, warnings);
  }

  const files = shard.files.flatMap((file, index) => {
    onProgress?.(index / shard.files.length);
    const json = open(reader, file);
    if (!file.twin) return write(file, json);
    const csv = open(reader, file.twin);
    if (csv.reading && json.reading?.reader.format === 'lab' && json.warnings.problems.length === 0) {
      csv.warnings.note('Its columns were added to the rows of the JSON file of the same name.');
      csv.reading = mergeCsvAndJsonCopies(json.reading, csv.reading);
      csv.isDuplicate = true;
    }
    return [write(file, json), write(file.twin, csv)];
  });
  return { spool: writer.finish(), files, isFull: writer.isFull };
}
