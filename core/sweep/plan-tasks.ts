/** Reads the tasks that a request names, and checks that the sweep's models can take them. */
import { fitTokenizer } from '../data/tokenize.ts';
import type { Tokenizer } from '../data/tokenizers/tokenizer.ts';
import { readRecord } from '../formats/json-file.ts';
import { readTasks } from '../infer/tasks/read.ts';
import { checkTask } from '../infer/tasks/score.ts';
import { openCheckpoint } from '../models/checkpoint.ts';
import { sha256 } from '../system/files.ts';
import type { RunPlan } from '../train/plan.ts';
import { TASKS_FORMAT, type StoredTasks } from '../train/run/scores.ts';
import { readNamedTokenizer, usesEndToken } from '../train/run/tokenizer-choice.ts';
import { tokenizerPath } from '../train/settings/settings.ts';
import type { Design } from './design/design.ts';
import { runSettings } from './design/runs.ts';
import type { SweepRequest } from './design/schema.ts';
import type { InputPlanner } from './input-planner.ts';
import { TASKS_INPUT } from './inputs.ts';
import { inputPath, type SweepRecord } from './record.ts';

export interface PlannedTasks extends StoredTasks {
  files: string[];
}

/** Null where only a job can tell: for merges that are yet to be learned, and for an alphabet that may still grow. */
function knownTokenizer(design: Design, firstPlan: () => RunPlan, inputs: InputPlanner): Tokenizer | null {
  const { settings, trunks, stages = [] } = design;
  const checkpoint = inputs.checkpointOf(trunks[0]);
  const named = tokenizerPath(settings);
  const given = checkpoint ? openCheckpoint(checkpoint).tokenizer : named && readNamedTokenizer(named);
  if (given) return given.kind === 'char' ? null : given;
  if (settings.tokenizer !== 'char' || stages.some(({ data }) => data)) return null;
  const { alphabet, exact } = firstPlan().corpus;
  const eos = usesEndToken(runSettings(settings, trunks[0]), null);
  const text = { path: '', bytes: 0, format: 'text' } as const;
  return alphabet && exact
    ? fitTokenizer({ kind: 'char', eos, characters: inputs.characters }, alphabet, [], [text]).tokenizer
    : null;
}

/** Null if the sweep keeps the tasks that it has. A file that is named again is read again. */
export function planTasks(
  request: SweepRequest,
  existing: SweepRecord | null,
  design: Design,
  firstPlan: () => RunPlan,
  inputs: InputPlanner,
): { tasks: PlannedTasks | null; notes: string[] } {
  const stored = existing?.tasks && readRecord(inputPath(request.out as string, TASKS_INPUT), TASKS_FORMAT);
  const named = [...new Set(request.tasks?.length ? request.tasks : stored ? [] : existing?.tasks)];
  if (named.length === 0) return { tasks: null, notes: [] };
  const { tasks, notes } = readTasks(named, request.encoding);
  const tokenizer = knownTokenizer(design, firstPlan, inputs);
  const context = Math.min(...design.trunks.map((trunk) => runSettings(design.settings, trunk).blockSize));
  const cut = tokenizer ? tasks.flatMap((task) => checkTask(tokenizer, context, task)) : [];

  const kept = (stored?.tasks ?? []).map((task, at) => ({ task, file: existing?.tasks?.[at] as string }));
  const read = tasks.map((task, at) => ({
    task: { ...task, digest: sha256([JSON.stringify(task)]).slice(0, 16) },
    file: named[at],
  }));
  const all = [...new Map([...kept, ...read].map((each) => [each.task.name, each])).values()];
  return {
    tasks: { tasks: all.map(({ task }) => task), files: all.map(({ file }) => file) },
    notes: [...notes, ...cut],
  };
}
