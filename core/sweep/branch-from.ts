/** Makes a stored checkpoint the trunk of a sweep. What the request leaves out is as in the run that saved it. */
import path from 'node:path';
import { CORPUS_FORMAT } from '../data/corpus-info.ts';
import { readRecord } from '../formats/json-file.ts';
import { hasJob } from '../jobs/store/folder.ts';
import { locateCheckpoint } from '../models/checkpoint.ts';
import { refusal } from '../system/errors.ts';
import { readState } from '../train/run/checkpoints.ts';
import { parseTask, runFiles } from '../train/run/files.ts';
import { learningRateAt, makeSchedule } from '../train/settings/schedule.ts';
import { textOf } from '../train/settings/schema.ts';
import { FROM_RUN } from './design/keys.ts';
import { sweepMismatch } from './design/mismatch.ts';
import type { SweepRequest } from './design/schema.ts';
import type { SweepRecord } from './record.ts';

/** The run's text and settings, with the rate that its next step had or would have had. */
function runAt(folder: string, step: number) {
  const task = parseTask(folder);
  const tokens = readRecord(runFiles(folder).corpus, CORPUS_FORMAT)?.train.tokens ?? 0;
  const schedule = makeSchedule(task.settings, task.startStep, tokens);
  const lr = learningRateAt(schedule, Math.min(step, schedule.totalSteps));
  const settings = Object.fromEntries(FROM_RUN.map((name) => [name, task.settings[name]]));
  return { text: textOf(task), settings: { ...settings, lr }, isSpent: step >= schedule.totalSteps };
}

export function withBranchFrom(request: SweepRequest, existing: SweepRecord | null): SweepRequest {
  const { branchFrom, initFrom, trainer } = request;
  if (branchFrom === undefined) return request;
  if (initFrom || trainer || request.settings.newSchedule) {
    const other = trainer
      ? 'a trainer of your own'
      : initFrom
        ? '{setting:initFrom}'
        : '{setting:newSchedule}';
    throw refusal('bad-setting', `{setting:branchFrom} does not go with ${other}.`, 'Leave one of them out.');
  }
  if (existing && !existing.isAllDecay) throw sweepMismatch('{setting:branchFrom}', 'unset', branchFrom);
  if (existing) return { ...request, initFrom: branchFrom };

  const checkpoint = locateCheckpoint(branchFrom);
  const step = readState(checkpoint)?.step;
  if (!step) {
    const message = `Anneal has not trained ${checkpoint}, so it has no optimizer state to decay from.`;
    throw refusal('not-a-checkpoint', message, 'Train a trunk from it with {setting:initFrom}.');
  }
  const folder = path.dirname(path.dirname(checkpoint));
  const run =
    hasJob(folder) && path.dirname(checkpoint) === runFiles(folder).checkpoints ? runAt(folder, step) : null;
  const hasRate = request.settings.lr !== undefined || request.rates?.length || request.vary?.lr;
  if (!hasRate && (!run || run.isSpent)) {
    const cause = run
      ? 'is the end of its run, where the rate has decayed already'
      : "is not in its run's folder";
    const hint = `Give the {setting:lr} to decay from${run ? ', or choose an earlier checkpoint' : ''}.`;
    throw refusal('bad-setting', `${checkpoint} ${cause}.`, hint);
  }
  const own = textOf(request);
  const text = run && own.data.length === 0 ? run.text : own;
  return {
    ...request,
    ...{ ...text, valData: own.valData ?? run?.text.valData, mix: own.mix ?? text.mix },
    initFrom: checkpoint,
    settings: { ...run?.settings, ...(hasRate && { lr: undefined }), ...request.settings, warmup: 0 },
  };
}
