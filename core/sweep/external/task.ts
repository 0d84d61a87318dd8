/** A job that runs an external trainer, and how its templates become a command on the machine that runs it. */
import path from 'node:path';
import { z } from 'zod';
import { readSpec } from '../../jobs/store/folder.ts';
import { refusal } from '../../system/errors.ts';
import { expandHome } from '../../system/paths.ts';
import { formatList } from '../../system/units.ts';
import { findCheckpoints, findFiles } from './find-files.ts';
import {
  fillTemplate,
  fillArguments,
  usesPlaceholder,
  withBranchPoints,
  type TemplateValues,
} from './template.ts';
import { commandTrainerSchema } from './trainer.ts';

export const COMMAND_KIND = 'sweep-command';
export const RESULT_FILE = 'result.json';
/** The result as it was read again after an edit. It is written on this machine only. */
export const REREAD_FILE = 'reread.json';
export const COMMAND_OUTPUTS = [RESULT_FILE, REREAD_FILE];

const valuesSchema = z.record(z.string(), z.union([z.string(), z.number(), z.array(z.number())]));

const taskSchema = z.object({
  phase: z.enum(['trunk', 'decay']),
  trainer: commandTrainerSchema,
  values: valuesSchema,
  /** The checkpoints that a trunk must save, or the one that a decay starts from. */
  points: z.array(z.number()),
  /** The trunk's `{out}`, relative to the job's folder. */
  trunkOut: z.string(),
  /** For a stage, which runs as a decay does: the job before it, relative to this one, and where that leaves its model. */
  before: z.object({ folder: z.string(), model: z.string(), values: valuesSchema }).optional(),
});
export type CommandTask = z.infer<typeof taskSchema>;

export function parseCommandTask(folder: string): CommandTask {
  const parsed = taskSchema.safeParse(readSpec(folder).task);
  if (parsed.success) return parsed.data;
  const hint = 'Delete that job, and run the sweep again.';
  throw refusal('damaged-file', `The job.json in ${folder} is damaged.`, hint);
}

export function describeMissingCheckpoints(where: string, wanted: string[], present: string[]): string {
  return `${where} has no branch checkpoint ${formatList(wanted, 40)}. It has ${formatList(present, 40) || 'none'}.`;
}

export interface ResolvedTask {
  cwd: string;
  values: TemplateValues;
  argv: string[];
  /** The trunk's checkpoints, by point. */
  saved: Map<number, string>;
  /** The task's points that have no checkpoint. */
  absent: number[];
  /** Whether one of those has an empty one. */
  hasEmpty: boolean;
  /** A sentence that names those, beginning with their folder. */
  missing: string;
}

function resolveStage(
  folder: string,
  task: CommandTask,
  before: NonNullable<CommandTask['before']>,
  cwd: string,
): ResolvedTask {
  const earlier = { ...before.values, out: path.resolve(folder, before.folder, 'output'), checkpoint: '' };
  const found = findFiles(before.model, earlier, cwd).at(-1)?.path;
  const checkpoint = found ?? path.resolve(cwd, expandHome(fillTemplate(before.model, earlier)));
  const values = { ...task.values, out: path.join(folder, 'output'), checkpoint };
  const isMissing = !found && usesPlaceholder(task.trainer.decay, 'checkpoint');
  return {
    ...{ cwd, values, argv: fillArguments(task.trainer.decay, values).map((word) => expandHome(word)) },
    ...{ saved: new Map(), absent: isMissing ? task.points : [], hasEmpty: false },
    missing: `${path.basename(before.folder)} has left no model at ${checkpoint}.`,
  };
}

export function resolveTask(folder: string, task: CommandTask, from = '.'): ResolvedTask {
  const { phase, trainer, values: given, points, trunkOut } = task;
  const cwd = path.resolve(from, expandHome(trainer.dir));
  if (task.before) return resolveStage(folder, task, task.before, cwd);
  const ofTrunk = { ...given, out: path.resolve(folder, trunkOut) };
  const { saved, empty } = findCheckpoints(trainer.checkpoint, ofTrunk, cwd);
  const pathOf = (branch: number) =>
    saved.get(branch) ??
    empty.get(branch) ??
    path.resolve(cwd, expandHome(fillTemplate(trainer.checkpoint, { ...ofTrunk, branch })));
  const absent = points.filter((point) => !saved.has(point));

  let values: TemplateValues = { ...given, out: path.join(folder, 'output'), checkpoint: pathOf(points[0]) };
  let templates = trainer.decay;
  if (phase === 'trunk') {
    const branch = [...saved.keys()].findLast((point) => point < absent[0]);
    const resume = branch !== undefined && trainer.trunkResume;
    values = { ...withBranchPoints(ofTrunk, absent), ...(resume && { checkpoint: pathOf(branch), branch }) };
    templates = [...(trainer.trunk ?? []), ...(resume || [])];
  }

  // Paths are named from the deepest folder that they share.
  const files = [...absent.map(pathOf), ...saved.values()];
  let where = path.dirname(files[0]);
  const holdsAll = () => files.every((file) => file.startsWith(path.join(where, path.sep)));
  while (!holdsAll() && where !== path.dirname(where)) where = path.dirname(where);
  const names = files.map((file) => path.relative(where, file));
  const lacking = absent.map((point, index) => names[index] + (empty.has(point) ? ' (it is empty)' : ''));
  return {
    cwd,
    values,
    argv: fillArguments(templates, values).map((word) => expandHome(word)),
    saved,
    absent,
    hasEmpty: absent.some((point) => empty.has(point)),
    missing: describeMissingCheckpoints(where, lacking, names.slice(absent.length)),
  };
}
