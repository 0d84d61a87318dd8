/** Each job of a sweep with Anneal's trainer: a segment of a trunk, a decay, a stage, or the scoring of one. */
import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { engineProcess } from '../engines/registry.ts';
import { linkOrCopy, listFolder } from '../system/files.ts';
import { serverWorker } from '../train/on-server.ts';
import { checkpointFolder } from '../train/run/checkpoints.ts';
import {
  copiedCheckpointFiles,
  RUN_OUTPUTS,
  runFiles,
  TRAIN_KIND,
  type TrainTask,
} from '../train/run/files.ts';
import { trainArguments } from '../train/settings/command-line.ts';
import { toSteps } from '../train/settings/schedule.ts';
import type { Settings } from '../train/settings/settings.ts';
import { UNIT_ABBREVIATIONS } from './design/names.ts';
import { decayOf, runSettings, stageSettings } from './design/runs.ts';
import type { Branch, PlannedModel, Trunk } from './design/schema.ts';
import { isJobDone, relativeFolder, type GraphInput, type SweepJob } from './graph.ts';
import { startOfTrunk, TASKS_INPUT, textOfDecay, textOfStage, textOfTrunk } from './inputs.ts';
import { launchSpecFor } from './on-servers.ts';
import {
  branchFolder,
  inputPath,
  scoringFolder,
  stageFolder,
  sweepFiles,
  type BuiltInTrainer,
  type SweepRecord,
} from './record.ts';

export const modelOf = (trunk: Trunk) => trunk.model as NonNullable<Trunk['model']>;

/** Budgets in tokens may fall on one step, so their trunks count in steps. */
export function pointOf(
  record: SweepRecord,
  trunk: Trunk,
  { branch }: Branch,
): { unit: 'steps' | 'epochs'; at: number } {
  const settings = runSettings(record.settings, trunk);
  return settings.unit === 'epochs'
    ? { unit: 'epochs', at: branch }
    : { unit: 'steps', at: toSteps(branch, settings, 0) };
}

/** The job that trains the trunk up to where this branch leaves it. */
export function segmentFolder(folder: string, record: SweepRecord, trunk: Trunk, branch: Branch): string {
  const { unit, at } = pointOf(record, trunk, branch);
  return path.join(sweepFiles(folder).trunks, `${trunk.name}_to_${UNIT_ABBREVIATIONS[unit]}${at}`);
}

/** A job, with what the jobs after it need to know. */
export interface BuiltInJob extends SweepJob {
  task: TrainTask;
  /** The name of its list of text files. */
  input: string;
  /** Where it ends. With epochs of a large text, these are estimates, which the next job corrects. */
  end: { step: number; tokens?: number };
}

/** So that only the text and the model are checked, and not a schedule. */
export const ONE_STEP: Partial<Settings> = { schedule: 'cosine', unit: 'steps', steps: 1 };

/** Makes the jobs of one trunk. */
export function builtInJobs(order: GraphInput, own: BuiltInTrainer, trunk: Trunk) {
  const { folder: sweep, record } = order;
  const model = modelOf(trunk);
  const start = startOfTrunk(own, trunk);
  const ofTrunk = textOfTrunk(own, trunk);
  const shared = { ...own, initFrom: start?.from, startStep: model.startStep ?? own.startStep };
  const segmentOf = (branch: Branch) => segmentFolder(sweep, record, trunk, branch);
  const after = (folder: string, parent: string, at = 0) => ({ folder: relativeFolder(folder, parent), at });

  /**
   * A later job takes the tokens that an earlier one counted, so text that has changed since cannot slip in. `jobOf` gives
   * the job of another branch that reads the same.
   */
  function pinnedCorpus(jobOf: (other: Trunk, branch: Branch) => string | false): string | undefined {
    const tokenizing = (each: Trunk) => {
      const { eos, arch } = runSettings(record.settings, each);
      return [textOfTrunk(own, each).input, startOfTrunk(own, each), eos, eos === 'auto' && arch];
    };
    return record.trunks
      .filter((other) => isDeepStrictEqual(tokenizing(other), tokenizing(trunk)))
      .flatMap((other) =>
        record.branches.flatMap((branch) => (branch.trunk === other.name && jobOf(other, branch)) || []),
      )
      .map((folder) => runFiles(folder).corpus)
      .find((file) => fs.existsSync(file));
  }

  /** Only of a job that is done, since the others may have been edited. */
  const pinnedLike =
    ({ variant }: Branch, folderOf: (branch: Branch) => string) =>
    () =>
      pinnedCorpus((_, other) => other.variant === variant && isJobDone(folderOf(other)) && folderOf(other));

  function linkInputs(folder: string, { initFrom, tasks }: TrainTask, input: string, corpus?: string): void {
    const files = runFiles(folder);
    if (corpus) linkOrCopy(corpus, files.corpus);
    linkOrCopy(inputPath(sweep, input), files.sources);
    if (tasks) linkOrCopy(inputPath(sweep, TASKS_INPUT), files.tasks);
    if (!start || !initFrom) return;
    const init = inputPath(sweep, start.input);
    fs.mkdirSync(files.init, { recursive: true });
    const ours = copiedCheckpointFiles(init);
    for (const name of listFolder(init).filter((each) => ours.includes(each)))
      linkOrCopy(path.join(init, name), path.join(files.init, name));
  }

  function job(
    folder: string,
    stage: SweepJob['stage'],
    task: TrainTask,
    input: string,
    size: PlannedModel,
    findCorpus?: () => string | undefined,
  ): BuiltInJob {
    const { settings, part, startStep, startTokens = startStep === 0 ? 0 : undefined } = task;
    const steps = toSteps(settings.steps, settings, size.tokensTrain);
    const tokens =
      startTokens === undefined ? undefined : startTokens + steps * settings.batchSize * settings.blockSize;
    return {
      ...{ kind: TRAIN_KIND, name: path.basename(folder), folder, stage, task, input },
      needs: part?.after ? [{ folder: part.after.folder, until: 'done' }] : [],
      sweep: record.id,
      outputs: RUN_OUTPUTS,
      worker:
        launchSpecFor(order, trunk, folder, serverWorker(own.engine, size)) ??
        engineProcess(own.engine, size.layout),
      command: trainArguments(task),
      end: { step: startStep + steps, tokens },
      writeInputs: () => linkInputs(folder, task, input, findCorpus?.()),
    };
  }

  /** It starts where `parent` leaves the trunk, or at the beginning. */
  function segment(branch: Branch, parent?: Branch): BuiltInJob {
    const folder = segmentOf(branch);
    const settings = runSettings(record.settings, trunk, { ...branch, settings: undefined });
    const part = {
      phase: 'stable',
      after: parent ? after(folder, segmentOf(parent), parent.branch) : null,
    } as const;
    const task = { ...shared, ...ofTrunk.text, settings, layout: model.layout, part };
    const find = () => pinnedCorpus((other, each) => segmentFolder(sweep, record, other, each));
    return job(folder, 'trunk', task, ofTrunk.input, model, parent ? undefined : find);
  }

  function decay(branch: Branch): BuiltInJob {
    const folder = branchFolder(sweep, branch);
    const change = decayOf(record, branch);
    const { text, input } = textOfDecay(own, trunk, change);
    const settings = runSettings(record.settings, trunk, branch);
    const part: TrainTask['part'] = {
      phase: 'decay',
      after: branch.branch > 0 ? after(folder, segmentOf(branch), branch.branch) : null,
      changes:
        input !== ofTrunk.input ? 'text' : isDeepStrictEqual(text.mix, ofTrunk.text.mix) ? undefined : 'mix',
    };
    const task = { ...shared, ...text, settings, layout: model.layout, part, tasks: record.taskDigests };
    const readsText = part.changes === 'text' || !part.after;
    const find = pinnedLike(branch, (other) => branchFolder(sweep, other));
    const made = job(folder, 'decay', task, input, model, readsText ? find : undefined);
    if (!part.after || !(part.changes || Object.keys(change?.settings ?? {}).length > 0)) return made;
    // No single run changes its text or its settings on the way, so the command goes on from the trunk's checkpoint.
    const step = shared.startStep + toSteps(branch.branch, settings, model.tokensTrain);
    const steps = made.end.step - step;
    const rest = { ...settings, unit: 'steps', steps, minDecay: steps, newSchedule: false } as const;
    const initFrom = checkpointFolder(segmentOf(branch), step);
    return { ...made, command: trainArguments({ ...task, initFrom, settings: rest }) };
  }

  const following = ({ end }: BuiltInJob) => ({
    initFrom: undefined,
    startStep: end.step,
    startTokens: end.tokens,
  });

  function stage(branch: Branch, index: number, before: BuiltInJob): BuiltInJob {
    const change = (record.stages ?? [])[index];
    const folder = stageFolder(sweep, branch, index, change.name);
    const { text, input } = textOfStage(own, trunk, change);
    const size = model.stages?.[index] ?? model;
    const task: TrainTask = {
      ...{ ...shared, ...text, ...following(before) },
      settings: stageSettings(record.settings, trunk, change),
      layout: size.layout,
      part: { phase: 'stage', after: after(folder, before.folder) },
      tasks: record.taskDigests,
    };
    const command = trainArguments({ ...task, initFrom: checkpointFolder(before.folder, before.end.step) });
    const find = pinnedLike(branch, (other) => stageFolder(sweep, other, index, change.name));
    return { ...job(folder, 'stage', task, input, size, find), command };
  }

  function scoring(scored: BuiltInJob): BuiltInJob {
    const folder = scoringFolder(scored.folder);
    const task: TrainTask = {
      ...{ ...scored.task, ...following(scored) },
      settings: { ...scored.task.settings, ...ONE_STEP },
      part: { phase: 'score', after: after(folder, scored.folder) },
    };
    const command = [
      'anneal',
      'eval',
      checkpointFolder(scored.folder, scored.end.step),
      '--tasks',
      ...(record.tasks ?? []),
    ];
    return { ...job(folder, 'scoring', task, scored.input, { ...model, layout: task.layout }), command };
  }

  return { segmentOf, segment, decay, stage, scoring };
}
