/**
 * An external trainer saves outside the sweep's folder, under names that two sweeps may share. This tells where a trunk's
 * or a branch's files lie, which values they were made with, and which other sweeps have files there.
 */
import { group } from 'd3-array';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { z } from 'zod';
import { readRecord, writeRecord, type RecordFormat } from '../formats/json-file.ts';
import { unlessFailing } from '../system/errors.ts';
import { sha256 } from '../system/files.ts';
import { expandHome, workspacePath } from '../system/paths.ts';
import { trunkJobFolders } from './command-graph.ts';
import type { Branch, Trunk } from './design/schema.ts';
import { parseCommandTask, type CommandTask } from './external/task.ts';
import { fillKnown, usesPlaceholder } from './external/template.ts';
import type { CommandTrainer } from './external/trainer.ts';
import { isJobActive, type SweepJob } from './graph.ts';
import { branchValues, decayTrainer, trunkValues, type Described } from './placeholders.ts';
import { readSweep, sweepRegistry, type SweepRecord } from './record.ts';

/** A trunk or a branch as its commands see it, with the folders that are named for a server. */
export type Work = Pick<CommandTask, 'trainer' | 'values'> & { dir?: string | null; sync?: string | null };

export function workOf(base: Omit<Work, 'values'>, sweep: Described, trunk: Trunk, branch?: Branch): Work {
  if (!branch) return { ...base, values: trunkValues(sweep, base.trainer, trunk) };
  const values = branchValues(sweep, base.trainer, trunk, branch);
  return { ...base, trainer: decayTrainer(sweep, base.trainer, branch), values };
}

/** A server's paths are taken for this machine's: the two may share a disk, and code is copied from here to there. */
export const workingDir = ({ trainer, dir, sync }: Work): string =>
  path.resolve(os.homedir(), expandHome(dir ?? sync ?? trainer.dir));

/** Null for a path inside the sweep's own folder. */
function placeOf(template: string | undefined, work: Work): string | null {
  if (template === undefined || usesPlaceholder([template], 'out')) return null;
  return path.resolve(workingDir(work), expandHome(fillKnown(template, work.values)));
}

/** Code that is uploaded to no named folder is a copy that no other sweep sees. */
export const isInOwnCopy = (place: string, { dir, sync }: Work): boolean =>
  !dir && !!sync && place.startsWith(sync + path.sep);

export const checkpointsOf = (work: Work) => placeOf(work.trainer.checkpoint, work);

/** The template that best tells where a decay writes. A script that is only given the tag makes a name of that. */
export function outputTemplate({ finalCheckpoint, loss, logs, decay }: CommandTrainer): string | undefined {
  const named = finalCheckpoint ?? (loss && 'csv' in loss ? loss.csv : logs);
  return named ?? (usesPlaceholder(decay, 'tag') ? '{tag}' : undefined);
}
const outputOf = (work: Work) => placeOf(outputTemplate(work.trainer), work);

/** What the content of its files depends on. */
export function recipeOf(work: Work) {
  const { trainer, values } = work;
  const unnamed = { ...values, run: '*', tag: '*' };
  const line = (words: string[]) =>
    JSON.stringify([workingDir(work), ...words.map((word) => fillKnown(word, unnamed))]);
  return {
    size: String(values.setting),
    lr: String(values.lr),
    seed: String(values.seed),
    unit: String(values.unit),
    trunk: trainer.trunk && line(trainer.trunk),
    ...('tag' in values && { decayType: String(values.decay_type), decay: line(trainer.decay) }),
  };
}
export type RecipeKey = keyof ReturnType<typeof recipeOf>;

const ownerSchema = z.object({ sweep: z.string(), recipe: z.record(z.string(), z.string().optional()) });
/** A sweep, by its name, that has files in some place. */
export type Owner = z.infer<typeof ownerSchema> & { isActive?: boolean };
const TRAINED_FORMAT: RecordFormat<z.infer<typeof ownerSchema>> = { version: 1, schema: ownerSchema };

/** Checkpoints outlive their sweep, and so does this record of how they were trained. */
const trainedFile = (place: string) =>
  workspacePath('trained-trunks', `${sha256([place]).slice(0, 32)}.json`);

/** Call it with the jobs that are being queued. */
export function rememberTrunks({ name, remote }: SweepRecord, jobs: SweepJob[]): void {
  for (const { task } of jobs.filter(({ stage }) => stage === 'trunk')) {
    const work = { ...remote?.terms, ...(task as CommandTask) };
    const place = checkpointsOf(work);
    if (place === null || isInOwnCopy(place, work)) continue;
    fs.mkdirSync(path.dirname(trainedFile(place)), { recursive: true });
    writeRecord(trainedFile(place), TRAINED_FORMAT, { sweep: name, recipe: recipeOf(work) });
  }
}

/** One sweep's damage keeps no other from being planned. */
export function unlessDamaged<T>(read: () => T[]): T[] {
  return unlessFailing(read) ?? [];
}

function listedTrunks() {
  return sweepRegistry.list().flatMap(({ folder }) =>
    unlessDamaged(() => {
      const record = readSweep(folder);
      const { name: sweep, trainer, trunks, branches, remote } = record;
      if (!('command' in trainer)) return [];
      const base = { ...remote?.terms, trainer: trainer.command };
      return trunks.map((trunk) => {
        const own = branches.filter((branch) => branch.trunk === trunk.name);
        const decays = own.map((branch) => workOf(base, record, trunk, branch));
        return { sweep, folder, trunk, work: workOf(base, record, trunk), decays };
      });
    }),
  );
}

/** Reads the workspace's sweeps once, and then tells who else has the files of any trunk or branch. */
export function ownerLocator() {
  const listed = listedTrunks();
  const shared = (place: string | null, work: Work) => (place && !isInOwnCopy(place, work) ? place : null);
  const byCheckpoints = group(listed, ({ work }) => shared(checkpointsOf(work), work));
  const decays = listed.flatMap(({ sweep, folder, decays }) =>
    decays.map((work) => ({ sweep, folder, work })),
  );
  const byOutput = group(decays, ({ work }) => shared(outputOf(work), work));

  return {
    /** The last sweep that has trained there, the listed ones that have, and all that branch from there. */
    ofTrunk(own: Work): Record<'last' | 'trainers' | 'users', Owner[]> {
      const place = checkpointsOf(own);
      if (place === null) return { last: [], trainers: [], users: [] };
      const sharing = byCheckpoints.get(place) ?? [];
      const trainers = sharing.flatMap(({ sweep, folder, trunk, work }) =>
        unlessDamaged(() => {
          const jobs = trunkJobFolders(folder, trunk);
          const recipes = jobs.slice(-1).map((job) => recipeOf({ ...work, ...parseCommandTask(job) }));
          return recipes.map((recipe) => ({ sweep, recipe, isActive: jobs.some(isJobActive) }));
        }),
      );
      const last = unlessDamaged(() => [readRecord(trainedFile(place), TRAINED_FORMAT) ?? []].flat());
      return { last, trainers, users: sharing.map(({ sweep, work }) => ({ sweep, recipe: recipeOf(work) })) };
    },

    /** Other than the sweep in `except`. */
    ofBranch(own: Work, except?: string): Owner[] {
      const place = outputOf(own);
      const sharing = (place === null ? undefined : byOutput.get(place)) ?? [];
      return sharing
        .filter(({ folder }) => folder !== except)
        .map(({ sweep, work }) => ({ sweep, recipe: recipeOf(work) }));
    },
  };
}
