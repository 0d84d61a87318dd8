/** Reads files into a harvest, and reports on each. No file stops the rest. */
import { Remarks } from '../../formats/tables/remarks.ts';
import { AnnealError } from '../../system/errors.ts';
import type { Place } from '../labels/path-facts.ts';
import type { Profile } from '../labels/profile.ts';
import { LOG, OTHER, type Item } from './items.ts';
import { FileReader, type Reading, type ReadOptions } from './read-file.ts';
import { mergeTwin, SweepRuns } from './repeats.ts';
import { RowWriter } from './rows.ts';
import { HarvestWriter, type Harvest } from './spool.ts';
import { whyUnreadable } from './walk.ts';

export interface FileReport {
  /** As in `source_file`. */
  path: string;
  /** Where it lies. */
  file: string;
  /** Null for a file that could not be read, or was not. */
  format: string | null;
  rows: number;
  problem: string | null;
  /** Of the first problem that has one. */
  line: number | null;
  notes: string[];
}

export function fileReport(
  place: Pick<Place, 'label'>,
  file: string,
  format: string | null,
  rows: number,
  { problems, unlisted, notes }: Remarks,
): FileReport {
  const texts = problems.map(({ line, text }) => (line === null ? text : `Line ${line}: ${text}`));
  if (unlisted > 0) texts.push(`And ${unlisted} more.`);
  const line = problems.find((problem) => problem.line !== null)?.line ?? null;
  return { path: place.label, file, format, rows, problem: texts.join(' ') || null, line, notes: [...notes] };
}

/** What one thread reads, and where its rows go. */
export interface Share {
  items: Item[];
  options: ReadOptions;
  profile: Profile;
  file: string;
  durably: boolean;
}

export interface Gathered {
  harvest: Harvest;
  files: FileReport[];
}

interface Opened {
  reading: Reading | null;
  remarks: Remarks;
}

export function gather(
  { items, options, profile, file: harvestFile, durably }: Share,
  onProgress: (fraction: number) => void = () => {},
): Gathered {
  const harvest = new HarvestWriter(harvestFile);
  const [reader, writer, sweepRuns] = [
    new FileReader(profile, options),
    new RowWriter(profile, harvest),
    new SweepRuns(),
  ];

  /** A fault of the disk that is written to is not the file's, and ends the ingest. */
  function orProblem<Result>({ file }: Item, remarks: Remarks, work: () => Result): Result | null {
    try {
      return work();
    } catch (error) {
      if (error instanceof AnnealError) remarks.problem(`${error.message.replace(file, 'It')} ${error.hint}`);
      else if (error instanceof RangeError)
        remarks.problem('It is nested too deeply, or too large. Split it.');
      else if ((error as NodeJS.ErrnoException).syscall === 'write') throw error;
      else remarks.problem(whyUnreadable(error));
      return null;
    }
  }

  function open(item: Item): Opened {
    const remarks = new Remarks();
    const unread = (reason: string) => {
      const own = new Remarks();
      own.problem(reason);
      return { reading: null, remarks: own };
    };
    if (item.sameAs) {
      remarks.note(`It is another way to ${item.sameAs}, which is read once.`);
      return { reading: null, remarks };
    }
    if (item.problem) return unread(item.problem);
    if (item.kind === OTHER)
      return unread(
        'It was not read, as it is not named as CSV or JSON. If it is either, rename it or give it by itself.',
      );
    const reading = orProblem(item, remarks, () => reader.read(item.file, remarks));
    if (item.kind === LOG && (!reading || /^(csv|json)$/.test(reading.reader.format)))
      return unread(
        'It was not read, as no known tool wrote it. If it is a table, rename it or give it by itself.',
      );
    if (!reading?.isExport || item.folders.length === 0) return { reading, remarks };
    remarks.note('It is an earlier export, whose rows would be doubled. To read it, give it by itself.');
    return { reading: { ...reading, reader: { ...reading.reader, format: 'export' }, parts: [] }, remarks };
  }

  function write(item: Item, { reading, remarks }: Opened, isTwin = false): FileReport {
    const rows =
      (reading &&
        orProblem(item, remarks, () => writer.write(item, sweepRuns.without(reading, item.stem, remarks)))) ??
      0;
    if (rows === 0 && remarks.problems.length === 0) {
      const mayRepeat = isTwin || item.sameAs || /^(export|vllm-serve)$/.test(reading?.reader.format ?? '');
      if (!mayRepeat || remarks.notes.size === 0) remarks.problem('It has no rows.');
    }
    return fileReport(item, item.file, reading?.reader.format ?? null, rows, remarks);
  }

  const files = items.flatMap((item, index) => {
    onProgress(index / items.length);
    const opened = open(item);
    if (!item.twin) return write(item, opened);
    const [{ reading, remarks }, twin] = [opened, open(item.twin)];
    const isTwin = reading?.reader.format === 'lab' && remarks.problems.length === 0;
    if (isTwin && twin.reading) {
      twin.remarks.note('It is the twin of a JSON file, whose rows have its columns.');
      twin.reading = mergeTwin(reading, twin.reading);
    }
    return [write(item, opened), write(item.twin, twin, isTwin)];
  });
  return { harvest: harvest.finish(durably), files };
}
