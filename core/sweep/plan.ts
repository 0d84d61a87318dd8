/** Checks a request against its files, the machine and the sweep that exists. It writes nothing. */
import fs from 'node:fs';
import path from 'node:path';
import type { Hardware } from '../engines/choose-layout.ts';
import { deviceOf } from '../engines/interface/choice.ts';
import { hasJob } from '../jobs/store/folder.ts';
import { refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { abridge, formatInteger } from '../system/units.ts';
import { planRun, type RunPlan } from '../train/plan.ts';
import type { RunSources } from '../train/run/files.ts';
import { makeSchedule, toSteps } from '../train/settings/schedule.ts';
import type { Settings } from '../train/settings/settings.ts';
import type { TextFacts } from '../train/text-facts.ts';
import { checkWarmup, repetitionNotes } from './design/budgets.ts';
import { byTrunk, designSweep, mismatch, runSettings, type Design } from './design/design.ts';
import { sizeText } from './design/lists.ts';
import type { SweepRequest } from './design/request.ts';
import { checkTrainer } from './external/check.ts';
import type { CommandTrainer } from './external/trainer.ts';
import {
  hasSweep,
  initFolder,
  readSweep,
  sourcesFile,
  sweepOutputs,
  type OwnTrainer,
  type SweepRecord,
  type Trunk,
} from './record.ts';

export interface SweepPlan extends Design {
  existing: SweepRecord | null;
  trainer: { own: Omit<OwnTrainer, 'engine' | 'cpu' | 'notes'> } | { command: CommandTrainer };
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

function checkSameInputs(request: SweepRequest, own: OwnTrainer): void {
  const { data, field, encoding, initFrom, settings } = request;
  const listed = (paths: string[]) => [...paths].sort().join('\n');
  if (data.length > 0 && listed(data) !== listed(own.data))
    throw mismatch('{setting:data}', abridge(own.data, 3), abridge(data, 3));
  // A run's folder leads to the checkpoint inside it.
  const sameStart = initFrom && (own.initFrom + path.sep).startsWith(initFrom + path.sep);
  const pairs = [
    ['{setting:field}', own.field, field],
    ['{setting:encoding}', own.encoding, encoding],
    ['{setting:initFrom}', own.initFrom, sameStart ? undefined : initFrom],
    ['{setting:engine}', own.engine.name, settings.engine === 'auto' ? undefined : settings.engine],
    ['{setting:device}', deviceOf(own.engine), settings.device === 'auto' ? undefined : settings.device],
  ] as const;
  for (const [flag, stored, given] of pairs)
    if (given !== undefined && given !== stored) throw mismatch(flag, stored ?? 'unset', given);
}

/** A run of one step, so that what is planned is the text and the model. Budgets are checked with their own words. */
const modelOnly = (settings: Partial<Settings>): Partial<Settings> => ({
  ...settings,
  schedule: 'cosine',
  unit: 'steps',
  steps: 1,
});

function checkSchedules({ settings, trunks, wanted }: Design, startStep: number): string[] {
  const passes = new Map<number, number>();
  for (const [trunk, branches] of byTrunk(trunks, wanted)) {
    const { tokensTrain } = trunk.model as NonNullable<Trunk['model']>;
    checkWarmup(branches, settings.warmup, (amount) => startStep + toSteps(amount, settings, tokensTrain));
    for (const branch of branches) {
      const { decayStart, totalSteps } = makeSchedule(
        runSettings(settings, trunk, branch),
        startStep,
        tokensTrain,
      );
      const perStep = settings.batchSize * settings.blockSize;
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

function planOwn(
  request: SweepRequest,
  existing: SweepRecord | null,
  stored: OwnTrainer | null,
  hardware: Hardware,
  text: TextFacts | undefined,
): SweepPlan {
  if (stored) checkSameInputs(request, stored);
  const { data, field, encoding } = stored ?? request;
  const out = request.out ?? '';
  const initFrom =
    stored?.initFrom && fs.existsSync(initFolder(out)) ? initFolder(out) : (stored ?? request).initFrom;
  const hasSources = (seed: number) => stored !== null && fs.existsSync(sourcesFile(out, seed));
  const planModel = (settings: Partial<Settings>) =>
    planRun({ data, field, encoding, initFrom, settings: modelOnly(settings) }, hardware, text);
  if (request.out && data.includes(request.out))
    throw refusal(
      'out-taken',
      `${request.out} is the text itself.`,
      'Choose another {setting:out}. A new folder inside it will do.',
    );

  let settings = request.settings;
  if (initFrom && !stored) {
    const { nLayer, nHead, nEmbd, tokenizer, vocabSize, blockSize, dropout, seed } =
      planModel(settings).plan.settings;
    const size = request.sizes?.length ? {} : { nLayer, nHead, nEmbd };
    settings = {
      ...settings,
      ...size,
      tokenizer,
      vocabSize,
      blockSize,
      dropout,
      ...(!request.seeds?.length && { seed }),
    };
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
    data,
    field,
    encoding,
    initFrom: fresh[0].initFolder ?? undefined,
    startStep: fresh[0].schedule.startStep,
  };
  const splitBySeed =
    new Set(trunks.map(({ seed }) => seed)).size > 1 && fresh.some(({ filesVal }) => filesVal > 0);
  const notes = [
    ...design.notes,
    ...checkSchedules({ ...design, trunks }, own.startStep),
    ...fresh.flatMap((plan) => [...plan.notes, ...plan.advice]),
    ...(splitBySeed
      ? [
          'Each seed holds out other files for validation, so the spread over seeds includes that of the split.',
        ]
      : []),
  ];
  const memoryBytes = Math.max(...fresh.map((plan) => plan.memoryBytes));
  const preview = fresh.length > 0 ? { excerpt: fresh[0].corpus.excerpt, memoryBytes } : null;
  return { ...design, trunks, notes: [...new Set(notes)], existing, trainer: { own }, sources, preview };
}

function planCommand(
  request: SweepRequest,
  existing: SweepRecord | null,
  command: CommandTrainer,
): SweepPlan {
  const design = designSweep({ ...request, trainer: command }, existing);
  const { warmup, unit } = design.settings;
  checkWarmup(design.wanted, warmup, (amount) => amount, unit.slice(0, -1));
  const passes = new Map(unit === 'epochs' ? design.wanted.map(({ budget }) => [budget, budget]) : []);
  const notes = [...design.notes, ...repetitionNotes(passes), ...checkTrainer(command, design, request)];
  return { ...design, notes, existing, trainer: { command }, sources: new Map(), preview: null };
}

export function planSweep(request: SweepRequest, hardware: Hardware, text?: TextFacts): SweepPlan {
  const existing = existingSweep(request.out);
  const stored = existing?.trainer;
  if (stored && 'command' in stored) return planCommand(request, existing, request.trainer ?? stored.command);
  if (stored && request.trainer) throw mismatch('as its trainer', "Anneal's own", 'a command');
  return request.trainer
    ? planCommand(request, null, request.trainer)
    : planOwn(request, existing, stored?.own ?? null, hardware, text);
}
