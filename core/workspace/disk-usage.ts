/** Measures how much of the disk the workspace takes, and frees what it can do without. */
import fs from 'node:fs';
import path from 'node:path';
import { listJobs } from '../jobs/store/registry.ts';
import { listSweeps } from '../sweep/results/report.ts';
import { listFolder } from '../system/files.ts';
import { keptNotes, removeOwn, surveyOwn } from '../system/own-files.ts';
import { runtimeRoot, workspacePath } from '../system/paths.ts';
import { RUN_NAMES } from '../train/run/files.ts';
import { removableFinder, type Removable } from './cleanup.ts';
import { CLEANUP_KIND_NAMES, type CleanupKind } from './cleanup-kinds.ts';
import { missingFolders } from './missing.ts';

export interface DiskUsage {
  /** Bytes, by what they are for. */
  used: Record<string, number>;
  /** The bytes of the native runtimes, which serve every workspace. */
  runtimes: number;
  /** The part of `used` that each kind of clean-up would remove. */
  spare: Record<CleanupKind, number>;
  /** The free bytes on the workspace's disk. */
  free: number;
  /** The folders of runs and sweeps that are listed, and cannot be found. */
  missing: string[];
  /** Why a clean-up would leave something. */
  notes: string[];
}

/** Counts a file once, however many links or lists lead to it. Symbolic links are not followed. */
function byteCounter(): (targets: string[]) => number {
  const seen = new Set<string>();
  function bytesIn(target: string): number {
    try {
      const stats = fs.lstatSync(target, { bigint: true });
      const identity = `${stats.dev} ${stats.ino}`;
      if (seen.has(identity)) return 0;
      seen.add(identity);
      return stats.isDirectory()
        ? total(listFolder(target).map((name) => path.join(target, name)))
        : Number(stats.size);
    } catch {
      // It has just gone, or is someone else's.
      return 0;
    }
  }
  const total = (targets: string[]) => targets.reduce((sum, target) => sum + bytesIn(target), 0);
  return total;
}

const bytesOwned = (removable: Removable[]) =>
  byteCounter()(removable.flatMap(({ folder, own }) => surveyOwn(folder, own).own));

export function diskUsage(): DiskUsage {
  const count = byteCounter();
  const within = (...names: string[]) => names.map((name) => workspacePath(name));
  // A run that lies elsewhere may share its folder with the user's files.
  const outputs = listJobs().flatMap(({ folder }) =>
    [...Object.values(RUN_NAMES), 'attempts'].map((name) => path.join(folder, name)),
  );
  const notes: string[] = [];
  const find = removableFinder({ verify: false, note: (text) => notes.push(text) });
  const sizes = CLEANUP_KIND_NAMES.map((kind) => [kind, bytesOwned(find(kind))]);
  fs.mkdirSync(workspacePath(), { recursive: true });
  const { bavail, bsize } = fs.statfsSync(workspacePath());
  return {
    used: {
      Sweeps: count([...within('sweeps'), ...listSweeps().map(({ folder }) => folder)]),
      Runs: count([...within('jobs'), ...outputs]),
      'Models, studies and packs': count(within('models', 'tokenizers', 'studies', 'weights')),
      'Data sets': count(within('datasets')),
      'Benchmark tables': count(within('benchmarks')),
      'Uploads and examples': count(within('uploads', 'examples')),
      'Caches and the rest': count([workspacePath()]),
    },
    runtimes: count([runtimeRoot()]),
    spare: Object.fromEntries(sizes) as DiskUsage['spare'],
    free: bavail * bsize,
    missing: missingFolders(),
    notes,
  };
}

/** Returns the bytes that it has freed. `note` is told what stays, and why. */
export function cleanUp(kinds: CleanupKind[], note: (text: string) => void): number {
  const removable = [...new Set(kinds)].flatMap(removableFinder({ verify: true, note }));
  const bytes = bytesOwned(removable);
  for (const { folder, own } of removable)
    keptNotes(folder, removeOwn(folder, own)).forEach((text) => note(text));
  return bytes;
}
