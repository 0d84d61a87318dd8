/** Checks a request against its files, the machine and the sweep that exists. It writes nothing. */
import fs from 'node:fs';
import path from 'node:path';
import type { Hardware } from '../engines/choose-layout.ts';
import { deviceOf } from '../engines/interface/choice.ts';
import { hasJob } from '../jobs/store/folder.ts';
import { refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { formatList, formatInteger } from '../system/units.ts';
import { planRun, type RunPlan, type RemoteTextInfo } from '../train/plan.ts';
import type { RunSources } from '../train/run/files.ts';
import { describeUses, sourceUses } from '../train/run/mixture.ts';
import { makeSchedule, stepsIntoSchedule, toSteps } from '../train/settings/schedule.ts';
import { textOf, textPaths } from '../train/settings/schema.ts';
import type { SettingName, Settings } from '../train/settings/settings.ts';
import { branchValues, trunkValues } from './command-graph.ts';
import { AXES, sizeText } from './design/axes.ts';
import { checkWarmup, repetitionNotes } from './design/budgets.ts';
import { isSharedSetting, branchesByTrunk, designSweep, runSettings, type Design } from './design/design.ts';
import { sweepMismatch } from './design/mismatch.ts';
import type { SweepRequest, Trunk } from './design/schema.ts';
import { checkTrainer } from './external/check.ts';
import type { CommandTrainer } from './external/trainer.ts';
import { namingApart } from './name-apart.ts';
import {
  hasSweep,
  initFolder,
  readSweep,
  sourcesFile,
  sweepOutputs,
  type BuiltInTrainer,
  type SweepRecord,
} from './record.ts';

export interface SweepPlan extends Design {
  existing: SweepRecord | null;
  trainer: { own: Omit<BuiltInTrainer, 'engine' | 'cpu' | 'notes'> } | { command: CommandTrainer };
  /** For the seeds that are new to the sweep. */
  sources: Map<number, RunSources>;
  /** The start of the text, and the most memory that a new trunk takes. Null if none is new. */
  preview: { excerpt: string; memoryBytes: number } | null;
}

function existingSweep(out: string | undefined): SweepRecord | null {
  if (!out) return null;
  if (hasSweep(out)) return readSweep(out);
  const taken = (message: string) => refusal('out-taken', message, 'Choose another {setting:out}.');
  if (statIfPresent(out)?.isDirectory() === false) throw taken(`${out} is a file.`);
  if (hasJob(out)) throw taken(`${out} holds a run, not a sweep.`);
  const used = sweepOutputs(out).find((target) => fs.existsSync(target));
  if (used) throw taken(`${used} exists, and the sweep would write into it.`);
  return null;
}

function checkSameInputs(request: SweepRequest, own: BuiltInTrainer): void {
  const { data, valData, mix, field, encoding, initFrom, settings } = request;
  const listed = (paths: string[]) => (own.mix ? paths : [...paths].sort()).join('\n');
  if (data.length > 0 && listed(data) !== listed(own.data))
    throw sweepMismatch('{setting:data}', formatList(own.data, 3), formatList(data, 3));
  if (valData?.length && listed(valData) !== listed(own.valData ?? []))
    throw sweepMismatch('{setting:valData}', formatList(own.valData ?? ['unset'], 3), formatList(valData, 3));
  // A run's folder leads to the checkpoint inside it.
  const sameStart = initFrom && (own.initFrom + path.sep).startsWith(initFrom + path.sep);
  const unlessAuto = (choice?: string) => (choice === 'auto' ? undefined : choice);
  const pairs = {
    mix: [own.mix?.join(), mix?.join()],
    field: [own.field, field],
    encoding: [own.encoding, encoding],
    initFrom: [own.initFrom, sameStart ? undefined : initFrom],
    engine: [own.engine.name, unlessAuto(settings.engine)],
    device: [deviceOf(own.engine), unlessAuto(settings.device)],
  };
  for (const [key, [stored, given]] of Object.entries(pairs))
    if (given !== undefined && given !== stored)
      throw sweepMismatch(`{setting:${key}}`, stored ?? 'unset', given);
}

/** So that `planRun` checks only the text and the model. Budgets have their own checks and messages. */
const ONE_STEP: Partial<Settings> = { schedule: 'cosine', unit: 'steps', steps: 1 };

const FROM_CHECKPOINT: SettingName[] = ['tokenizer', 'vocabSize', 'blockSize', 'dropout'];
const SPLIT_NOTE =
  'Each seed holds out other files for validation, so the spread over seeds includes that of the split.';

function checkSchedules({ settings, trunks, wanted }: Design, startStep: number): string[] {
  const passes = new Map<number, number>();
  const passed = stepsIntoSchedule(settings, startStep);
  const perStep = settings.batchSize * settings.blockSize;
  for (const [trunk, branches] of branchesByTrunk(trunks, wanted)) {
    const { tokensTrain } = trunk.model as NonNullable<Trunk['model']>;
    checkWarmup(branches, settings.warmup, (amount) => passed + toSteps(amount, settings, tokensTrain));
    for (const branch of branches) {
      const single = runSettings(settings, trunk, branch);
      const { decayStart, totalSteps } = makeSchedule(single, startStep, tokensTrain);
      if (decayStart === totalSteps) {
        throw refusal(
          'no-decay',
          `The decay of budget ${formatInteger(branch.budget)} falls within one step of ${formatInteger(perStep)} tokens.`,
          `Give larger {setting:budgets}, or raise {setting:minDecay} to ${perStep}.`,
        );
      }
      const epochs =
        settings.unit === 'epochs' ? branch.budget : ((totalSteps - startStep) * perStep) / tokensTrain;
      passes.set(branch.budget, epochs);
    }
  }
  return repetitionNotes(passes);
}

function sourceNotes({ settings, wanted }: Design, plan: RunPlan | undefined, mix?: number[]): string[] {
  if (!plan || wanted.length === 0) return [];
  const budget = Math.max(...wanted.map((branch) => branch.budget));
  const tokens = toSteps(budget, settings, plan.corpus.tokensTrain) * settings.batchSize * settings.blockSize;
  return describeUses(sourceUses(plan.uses, mix, tokens)).map((line) => `At the largest budget, ${line}.`);
}

function planOwn(
  request: SweepRequest,
  existing: SweepRecord | null,
  hardware: Hardware,
  text?: RemoteTextInfo,
) {
  const stored = existing && 'own' in existing.trainer ? existing.trainer.own : null;
  if (stored) checkSameInputs(request, stored);
  const ownText = textOf(stored ?? request);
  const out = request.out ?? '';
  const initFrom =
    stored?.initFrom && fs.existsSync(initFolder(out)) ? initFolder(out) : (stored ?? request).initFrom;
  const hasSources = (seed: number) => stored !== null && fs.existsSync(sourcesFile(out, seed));
  const planModel = (settings: Partial<Settings>) =>
    planRun({ ...ownText, initFrom, settings: { ...settings, ...ONE_STEP } }, hardware, text);
  if (out && textPaths(ownText).includes(out)) {
    const hint = 'Choose another {setting:out}. A new folder inside it will do.';
    throw refusal('out-taken', `${out} is the text itself.`, hint);
  }

  let settings = request.settings;
  const contextNotes: string[] = [];
  if (initFrom && !stored) {
    // The checkpoint gives these, unless a list takes their place.
    const { settings: base, initNotes } = planModel(settings).plan;
    contextNotes.push(...initNotes);
    const unlisted = AXES.filter(({ list }) => ['sizes', 'seeds'].includes(list) && !request[list]?.length);
    const inherited = [...FROM_CHECKPOINT, ...unlisted.flatMap(({ varies }) => varies)];
    settings = { ...settings, ...Object.fromEntries(inherited.map((name) => [name, base[name]])) };
  }
  const design = designSweep({ ...request, settings }, existing);

  const sources = new Map<number, RunSources>();
  const plans = new Map<string, RunPlan>();
  const trunks = design.trunks.map((trunk): Trunk => {
    if (trunk.model && hasSources(trunk.seed)) return trunk;
    const key = `${sizeText(trunk.size)} ${trunk.seed}`;
    if (!plans.has(key)) {
      const planned = planModel(runSettings(design.settings, trunk));
      plans.set(key, planned.plan);
      if (!hasSources(trunk.seed)) sources.set(trunk.seed, planned.sources);
    }
    const { layout, parameters, corpus, memoryBytes } = plans.get(key) as RunPlan;
    return { model: { layout, parameters, tokensTrain: corpus.tokensTrain, memoryBytes }, ...trunk };
  });

  const fresh = [...plans.values()];
  const own = stored ?? {
    ...ownText,
    initFrom: fresh[0].initFolder ?? undefined,
    startStep: fresh[0].schedule.startStep,
  };
  const splitBySeed =
    new Set(trunks.map(({ seed }) => seed)).size > 1 && fresh.some(({ isSplitBySeed }) => isSplitBySeed);
  const notes = [
    ...design.notes,
    ...checkSchedules({ ...design, trunks }, own.startStep),
    ...fresh.flatMap((plan) => [...plan.notes, ...plan.advice]),
    ...sourceNotes(design, fresh.at(0), ownText.mix),
    ...contextNotes,
    ...(splitBySeed ? [SPLIT_NOTE] : []),
  ];
  const memoryBytes = Math.max(...fresh.map((plan) => plan.memoryBytes));
  const preview = fresh.length > 0 ? { excerpt: fresh[0].corpus.excerpt, memoryBytes } : null;
  return { ...design, trunks, notes: [...new Set(notes)], existing, trainer: { own }, sources, preview };
}

function checkExternalRequest(request: SweepRequest, trainer: CommandTrainer): void {
  const { data, valData, mix, initFrom, settings, only, where } = request;
  const ofTrunks = AXES.flatMap(({ list, varies }) => (list === 'budgets' ? [] : varies));
  // On a server, the device says whether its jobs take a GPU.
  const allowed = [...ofTrunks, 'schedule', where && 'device'];
  const unused = [
    ...(data.length > 0 ? ['data'] : []),
    ...(valData?.length ? ['valData'] : []),
    ...(mix ? ['mix'] : []),
    ...(initFrom ? ['initFrom'] : []),
    ...Object.keys(settings).filter(
      (name) => !allowed.includes(name) && !isSharedSetting(name as SettingName, true),
    ),
  ];
  if (unused.length > 0) {
    throw refusal(
      'bad-setting',
      `${unused.map((key) => `{setting:${key}}`).join(', ')} cannot apply: this sweep runs another trainer.`,
      'Put such values into its command, or under its "variables".',
    );
  }
  const hint = 'Add one, or leave {setting:trunkOnly} out.';
  if (only === 'trunk' && !trainer.trunk)
    throw refusal('no-trunk-command', 'The trainer has no "trunk" command.', hint);
}

function planExternal(
  request: SweepRequest,
  existing: SweepRecord | null,
  command: CommandTrainer,
): SweepPlan {
  const { settings, trunks, wanted } = designSweep(request, existing, true);
  checkWarmup(wanted, settings.warmup, (amount) => amount, settings.unit.slice(0, -1));
  checkExternalRequest(request, command);
  const values = trunks.map((trunk) => trunkValues(settings, trunk));
  const passes = new Map(settings.unit === 'epochs' ? wanted.map(({ budget }) => [budget, budget]) : []);
  const trainerNotes = checkTrainer(command, values, branchValues(wanted[0]));
  // The templates are sound, so they can tell which files the trunks and branches would share with other sweeps.
  const apart = namingApart(request, existing, command, settings);
  const design = designSweep(request, existing, true, apart.naming);
  const notes = [...design.notes, ...repetitionNotes(passes), ...trainerNotes, ...apart.notes(design)];
  return { ...design, notes, existing, trainer: { command }, sources: new Map(), preview: null };
}

export function planSweep(request: SweepRequest, hardware: Hardware, text?: RemoteTextInfo): SweepPlan {
  const existing = existingSweep(request.out);
  const stored = existing?.trainer;
  if (stored && 'command' in stored)
    return planExternal(request, existing, request.trainer ?? stored.command);
  if (!request.trainer) return planOwn(request, existing, hardware, text);
  if (stored) throw sweepMismatch('as its trainer', "Anneal's own", 'a command');
  return planExternal(request, null, request.trainer);
}
