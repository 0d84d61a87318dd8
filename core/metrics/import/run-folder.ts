/**
 * Tells which run a folder of logs belongs to. As in TensorBoard each is a run of its own, but for those that tools make
 * inside a run's folder. It goes by what is on the disk alone, so the runs are the same from whichever folder an import starts.
 */
import fs from 'node:fs';
import path from 'node:path';
import { readerOf } from '../readers/names.ts';
import type { LogReader } from '../readers/reader.ts';
import { peek } from './peek.ts';

const CHECKPOINT = /^(tmp-)?checkpoint-\d+$/;
/** transformers' `runs/Dec31_13-04-48_host`. */
const DATE_AND_HOST = /^\p{L}{3,5}\.?\d\d_\d\d-\d\d-\d\d_/u;
/** `add_hparams` names its folder `str(time.time())`. */
const TIME_STAMP = /^\d{10}\.\d+$/;
const KERAS_PAIR = ['train', 'validation'];
/** tensorboardX's `add_scalars` makes a folder for each part of a tag. */
const MOST_TAG_PARTS = 4;

function cached<T>(compute: (folder: string) => T): (folder: string) => T {
  const known = new Map<string, T>();
  return (folder) => (known.has(folder) ? known : known.set(folder, compute(folder))).get(folder) as T;
}

/** What it returns remembers what it has seen, so it serves one import. */
export function runFolderFinder(): (folder: string) => string {
  const namesIn = cached((folder) => {
    try {
      return fs.readdirSync(folder).sort();
    } catch {
      return [];
    }
  });
  const eventFiles = cached((folder) =>
    namesIn(folder).filter((name) => !name.startsWith('.') && readerOf(name)?.format === 'tensorboard'),
  );
  const hasEvents = (folder: string) => eventFiles(folder).length > 0;
  const startOf = cached((folder) => {
    const [name] = eventFiles(folder);
    return peek(path.join(folder, name), readerOf(name) as LogReader);
  });

  const isTrainers = (folder: string) =>
    namesIn(folder).some(
      (name) => CHECKPOINT.test(name) || name === 'trainer_state.json' || name === 'training_args.bin',
    );

  /** A search calls `add_hparams` on one writer for each of its trials, and those must not replace one another. */
  const holdsTrials = cached((folder) => {
    const stamps = namesIn(folder)
      .filter((name) => TIME_STAMP.test(name))
      .map((name) => path.join(folder, name))
      .filter(hasEvents);
    if (stamps.length <= eventFiles(folder).length) return false;
    return new Set(stamps.map((stamp) => JSON.stringify([...startOf(stamp).settings].sort()))).size > 1;
  });

  /** `add_scalars("loss", {"val": …})` logs "loss" in the folder `loss_val`, or with tensorboardX in `loss/val`. */
  function writerOfScalars(folder: string): string | null {
    for (let parts = 1, above = path.dirname(folder); parts <= MOST_TAG_PARTS; parts++) {
      const tag = hasEvents(above) && startOf(folder).series;
      const inner = path.relative(above, folder).replaceAll(path.sep, '/');
      if (tag && (inner.startsWith(`${tag.replaceAll('/', '_')}_`) || inner.startsWith(`${tag}/`)))
        return above;
      above = path.dirname(above);
    }
    return null;
  }

  function ownerOf(folder: string): string | null {
    const [name, parent] = [path.basename(folder), path.dirname(folder)];
    if (parent === folder) return null;
    if (CHECKPOINT.test(name)) return parent;
    if (!hasEvents(folder)) return null;
    if (TIME_STAMP.test(name) && hasEvents(parent)) return holdsTrials(parent) ? null : parent;
    if (KERAS_PAIR.includes(name) && KERAS_PAIR.every((each) => hasEvents(path.join(parent, each))))
      return parent;
    if (DATE_AND_HOST.test(name) && path.basename(parent) === 'runs' && isTrainers(path.dirname(parent)))
      return path.dirname(parent);
    return writerOfScalars(folder);
  }

  const runFolderOf = cached((folder): string => {
    const owner = ownerOf(folder);
    return owner === null ? folder : runFolderOf(owner);
  });
  return runFolderOf;
}
