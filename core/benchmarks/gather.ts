/** Reads every file of a source into a harvest, and reports on each. No file stops the rest. */
import fs from 'node:fs';
import path from 'node:path';
import { Remarks } from '../formats/remarks.ts';
import { AnnealError } from '../system/errors.ts';
import type { HarvestWriter } from './harvest.ts';
import type { Place } from './path-facts.ts';
import type { Profile } from './profile.ts';
import { FileReader, type Reading, type ReadOptions } from './read-file.ts';
import { mergeTwin, SweepRuns } from './repeats.ts';
import { RowWriter } from './rows.ts';
import { walk, whyUnreadable, type Found } from './walk.ts';

export interface Source extends ReadOptions {
  path: string;
  /** What its files' labels start with. */
  label: string;
  /** The folder that names the machine: 0 is the source itself, and 1 those in it. */
  machineLevel: number | null;
}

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

/** In the order in which they are read. A log is read only if a tool's reader knows it. */
const KINDS = [/\.(json|jsonl|ndjson)$/i, /\.(csv|tsv|tab)$/i, /\.(txt|log|out)$/i];
const [JSON_FILE, TABLE, LOG, OTHER] = [0, 1, 2, 3];
export const kindOf = (name: string): number => (KINDS.findIndex((kind) => kind.test(name)) + 4) % 4;
export const mayHoldResults = (name: string): boolean => kindOf(name) <= TABLE;

type Item = Found & Place & { kind: number };

function itemsOf({ path: root, label, machineLevel }: Source): Item[] {
  const items = walk(root).map((found): Item => {
    const { folders, name } = found;
    const isAlone = folders.length === 0;
    const kind = kindOf(name);
    return {
      ...found,
      machineLevel,
      label: isAlone ? label : [label, ...folders.slice(1), name].join('/'),
      stem: name.slice(0, name.length - path.extname(name).length),
      kind: isAlone ? Math.min(kind, TABLE) : kind,
    };
  });
  return items.sort((a, b) => a.kind - b.kind || (a.label < b.label ? -1 : 1));
}

export function gather(
  source: Source,
  profile: Profile,
  harvest: HarvestWriter,
  onProgress: (fraction: number) => void,
): FileReport[] {
  const items = itemsOf(source);
  const [reader, writer, sweepRuns] = [
    new FileReader(profile, source),
    new RowWriter(profile, harvest),
    new SweepRuns(),
  ];
  const baseOf = ({ label, name, stem }: Item) => label.slice(0, label.length - name.length) + stem;
  const tables = new Map(items.filter(({ kind }) => kind === TABLE).map((item) => [baseOf(item), item]));
  /** Twins are read with their JSON, and what is left of them waits for its turn. */
  const twins = new Map<Item, { reading: Reading | null; remarks: Remarks }>();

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

  function open(item: Item): { reading: Reading | null; remarks: Remarks } {
    const remarks = new Remarks();
    const unread = (reason: string) => {
      const own = new Remarks();
      own.problem(reason);
      return { reading: null, remarks: own };
    };
    if (item.sameAs) remarks.note(`It is another way to ${item.sameAs}, which is read once.`);
    if (item.sameAs) return { reading: null, remarks };
    if (item.problem) return unread(item.problem);
    if (item.kind === OTHER)
      return unread(
        'It was not read, as it is not named as CSV or JSON. If it is either, rename it or give it by itself.',
      );
    const reading = orProblem(item, remarks, () =>
      reader.read(item.file, fs.statSync(item.file).size, remarks),
    );
    if (item.kind === LOG && (!reading || /^(csv|json)$/.test(reading.reader.format)))
      return unread(
        'It was not read, as no known tool wrote it. If it is a table, rename it or give it by itself.',
      );
    if (!reading?.isExport || item.folders.length === 0) return { reading, remarks };
    remarks.note('It is an earlier export, whose rows would be doubled. To read it, give it by itself.');
    return { reading: { ...reading, reader: { ...reading.reader, format: 'export' }, parts: [] }, remarks };
  }

  return items.map((item, index) => {
    onProgress(index / items.length);
    const { reading, remarks } = twins.get(item) ?? open(item);
    const isTwin = twins.delete(item);
    const twin = item.kind === JSON_FILE ? tables.get(baseOf(item)) : undefined;
    if (twin && reading?.reader.format === 'lab' && !twins.has(twin) && remarks.problems.length === 0) {
      const opened = open(twin);
      if (opened.reading) opened.remarks.note('It is the twin of a JSON file, whose rows have its columns.');
      twins.set(twin, { ...opened, reading: opened.reading && mergeTwin(reading, opened.reading) });
    }
    const rows =
      (reading &&
        orProblem(item, remarks, () => writer.write(item, sweepRuns.without(reading, item.stem, remarks)))) ??
      0;
    const mayRepeat = isTwin || item.sameAs || /^(export|vllm-serve)$/.test(reading?.reader.format ?? '');
    if (rows === 0 && remarks.problems.length === 0 && !(mayRepeat && remarks.notes.size > 0))
      remarks.problem('It has no rows.');
    return fileReport(item, item.file, reading?.reader.format ?? null, rows, remarks);
  });
}
