/**
 * Tells what a branch has logged from what it has inherited. transformers' state repeats the history of the checkpoint,
 * and a script that copies its checkpoint may bring the trunk's logs along, and append to them. Steps cannot tell,
 * since a branch may count from 0 and in any unit. What can is that a file opens with the very points of its parent's.
 */
import { max } from 'd3-array';
import path from 'node:path';
import type { LogSink, Source } from '../../metrics/readers/reader.ts';
import { readChunks, sha256, statIfPresent } from '../../system/files.ts';
import { findFiles } from './find-files.ts';

/** The logs of what a job starts from. */
export interface ParentLogs {
  /** Those within its checkpoint, which end where the job begins. */
  checkpoint: Source[];
  /** Those of the trunk, or of the job before a stage. A trunk's go on past the branch point. */
  run: Source[];
}

const IGNORED = { restart() {}, setting() {}, fault() {} };
const ENOUGH = new Error('The rest of the file is not needed.');

/** Hands on a file's points in the order of logging, for as long as `take` returns true. */
function readWhile(
  { reader, file, option }: Source,
  take: (name: string, step: number, value: number) => boolean,
) {
  const add: LogSink['add'] = (name, step, value) => {
    if (!take(name, step, value)) throw ENOUGH;
  };
  try {
    reader.read({ file, option, offset: 0, isFinished: true }, { ...IGNORED, add });
  } catch {
    // What came before a fault is all that the file has.
  }
}

/** How many of its first points are also the first of one of `parents`. */
function sharedPoints(source: Source, parents: Source[]): number {
  if (parents.length === 0) return 0;
  const [names, numbers]: [string[], number[]] = [[], []];
  readWhile(source, (name, step, value) => names.push(name) > 0 && numbers.push(step, value) > 0);
  return max(parents, (parent) => {
    let shared = 0;
    readWhile(parent, (name, step, value) => {
      const isSame =
        name === names[shared] && step === numbers[2 * shared] && Object.is(value, numbers[2 * shared + 1]);
      if (isSame) shared++;
      return isSame;
    });
    return shared;
  }) as number;
}

/** It must be read in one go, from its start. */
function withoutFirst(source: Source, count: number): Source {
  const read: Source['reader']['read'] = (reading, sink) => {
    let left = count;
    return source.reader.read(reading, {
      add: (...point) => (left-- > 0 ? undefined : sink.add(...point)),
      restart: (step) => (left > 0 ? undefined : sink.restart(step)),
      setting: (name, value) => sink.setting(name, value),
      fault: (what, where) => sink.fault(what, where),
    });
  };
  return count === 0 ? source : { ...source, reader: { ...source.reader, read } };
}

function isCopy({ file }: Source, parent: Source): boolean {
  const size = statIfPresent(file)?.size;
  if (size === undefined || file === parent.file || size !== statIfPresent(parent.file)?.size) return false;
  return sha256(readChunks(file)) === sha256(readChunks(parent.file));
}

/** Only the furthest of transformers' states is found, which may be a copy. These are all of its run's, the furthest first. */
function withOtherStates(source: Source): Source[] {
  if (source.reader.format !== 'trainer-state') return [source];
  const [folder, name] = [path.dirname(source.file), path.basename(source.file)];
  const run = /^checkpoint-\d+$/.test(path.basename(folder)) ? path.dirname(folder) : folder;
  const saved = findFiles(`checkpoint-{step}/${name}`, {}, run, 'step').sort(
    (a, b) => Number(b.number) - Number(a.number),
  );
  const files = [source.file, ...[...findFiles(name, {}, run), ...saved].map((found) => found.path)];
  return [...new Set(files)].map((file) => ({ ...source, file }));
}

export function ownLogs(sources: Source[], { checkpoint, run }: ParentLogs): Source[] {
  const originals = [...checkpoint, ...run].flatMap(withOtherStates);
  return sources.flatMap((found) => {
    const isAlike = ({ reader, file }: Source) =>
      reader.format === found.reader.format && file !== found.file;
    const [saved, whole] = [checkpoint.filter(isAlike), run.filter(isAlike)];
    const source = withOtherStates(found).find((each) => !originals.some((parent) => isCopy(each, parent)));
    // A branch at a constant rate may repeat the trunk's later points exactly, and they are still its own.
    return source ? withoutFirst(source, sharedPoints(source, saved.length > 0 ? saved : whole)) : [];
  });
}
