/** Plans a sweep with Anneal's trainer: its design, checked against its text and its checkpoints. */
import fs from 'node:fs';
import path from 'node:path';
import type { Hardware } from '../engines/choose-layout.ts';
import { deviceOf } from '../engines/interface/choice.ts';
import { refusal } from '../system/errors.ts';
import { formatInteger, formatList } from '../system/units.ts';
import type { RunPlan } from '../train/plan.ts';
import { describeUses, sourceUses } from '../train/run/mixture.ts';
import { makeSchedule, stepsIntoSchedule, toSteps } from '../train/settings/schedule.ts';
import { textOf, textPaths } from '../train/settings/schema.ts';
import type { SettingName } from '../train/settings/settings.ts';
import { charactersOfDecays, requireOneAlphabet } from './alphabet.ts';
import { modelOf } from './built-in-jobs.ts';
import { changedTextNotes, checkComparable } from './comparable.ts';
import { AXES } from './design/axes.ts';
import { checkWarmup, repetitionNotes } from './design/budgets.ts';
import { changeLabel, fingerprint, inVariant, variantWords, within } from './design/changes.ts';
import { branchesByTrunk, designSweep, type Design } from './design/design.ts';
import { keyOf } from './design/keys.ts';
import { sweepMismatch } from './design/mismatch.ts';
import { decayOf, runSettings, stageSettings } from './design/runs.ts';
import type { PlannedModel, SweepRequest, Trunk } from './design/schema.ts';
import { withCheckedVary } from './design/vary.ts';
import { InputPlanner, type RemoteTexts } from './input-planner.ts';
import { textOfDecay, textOfTrunk } from './inputs.ts';
import { planTasks } from './plan-tasks.ts';
import { inputPath, type BuiltInTrainer, type SweepRecord } from './record.ts';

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

const FROM_CHECKPOINT: SettingName[] = [
  'tokenizer',
  'vocabSize',
  'blockSize',
  'dropout',
  'arch',
  'nKvHead',
  'optimizer',
];
const SPLIT_NOTE =
  'Each seed holds out other files for validation, so the spread over seeds includes that of the split.';

function checkSchedules(
  { settings: shared, trunks, wanted, isAllDecay }: Design,
  firstStep: number,
): string[] {
  const passes = new Map<number, number>();
  for (const [trunk, branches] of branchesByTrunk(trunks, wanted)) {
    const { tokensTrain, startStep = firstStep } = modelOf(trunk);
    const settings = runSettings(shared, trunk);
    const passed = stepsIntoSchedule(settings, startStep);
    const perStep = settings.batchSize * settings.blockSize;
    for (const branch of branches) {
      const check = () =>
        checkWarmup([branch], settings.warmup, (amount) => passed + toSteps(amount, settings, tokensTrain));
      inVariant(variantWords(trunk.values, branch.values, branch.variant), check);
      const { decayStart, totalSteps } = makeSchedule(
        runSettings(shared, trunk, branch),
        startStep,
        tokensTrain,
      );
      if (decayStart === totalSteps) {
        throw refusal(
          'no-decay',
          `The decay of budget ${formatInteger(branch.budget)} falls within one step of ${formatInteger(perStep)} tokens.`,
          `Give larger {setting:budgets}, or raise {setting:minDecay} to ${perStep}.`,
        );
      }
      const epochs =
        settings.unit === 'epochs' ? branch.budget : ((totalSteps - startStep) * perStep) / tokensTrain;
      passes.set(branch.budget, Math.max(epochs, passes.get(branch.budget) ?? 0));
    }
  }
  return isAllDecay ? [] : repetitionNotes(passes);
}

/** Of the first trunk's largest budget. Where decays have text of their own, it is of the trunk alone. */
function sourceNotes(design: Design, plan: RunPlan | undefined, mix?: number[]): string[] {
  const { settings, wanted, decays = [], vary = {} } = design;
  if (!plan || wanted.length === 0 || 'mix' in vary || 'data' in vary) return [];
  const isOfTrunk = decays.some((decay) => decay.data ?? decay.mix);
  const length = Math.max(...wanted.map(({ budget, branch }) => (isOfTrunk ? branch : budget)));
  const tokens = toSteps(length, settings, plan.corpus.tokensTrain) * settings.batchSize * settings.blockSize;
  const where = isOfTrunk ? 'In the trunk' : 'At the largest budget';
  return length > 0
    ? describeUses(sourceUses(plan.uses, mix, tokens)).map((line) => `${where}, ${line}.`)
    : [];
}

const sizeOf = ({ layout, parameters, corpus, memoryBytes }: RunPlan): PlannedModel => ({
  layout,
  parameters,
  tokensTrain: corpus.tokensTrain,
  memoryBytes,
});

export function planOwn(
  request: SweepRequest,
  existing: SweepRecord | null,
  hardware: Hardware,
  texts?: RemoteTexts,
) {
  const stored = existing && 'own' in existing.trainer ? existing.trainer.own : null;
  if (stored) checkSameInputs(request, stored);
  const out = request.out ?? '';
  const shared = { ...textOf(stored ?? request), initFrom: (stored ?? request).initFrom };
  if (out && textPaths(shared).includes(out)) {
    const hint = 'Choose another {setting:out}. A new folder inside it will do.';
    throw refusal('out-taken', `${out} is the text itself.`, hint);
  }
  const storedInput = (name: string) =>
    stored && fs.existsSync(inputPath(out, name)) ? inputPath(out, name) : null;
  const inputs = new InputPlanner(shared, storedInput, hardware, texts);

  const contextNotes: string[] = [];
  function withCheckpointSettings(): SweepRequest {
    // Presets are resolved first, since only what the user has given overrides them.
    const asked = withCheckedVary(request, null);
    const { settings: base, initNotes } = inputs.planShared(asked.settings);
    contextNotes.push(...initNotes);
    const unlisted = AXES.filter(({ list }) => ['sizes', 'seeds'].includes(list) && !asked[list]?.length);
    const inherited = [...FROM_CHECKPOINT, ...unlisted.flatMap(({ varies }) => varies)].filter(
      (name) => !(keyOf(name) in asked.vary),
    );
    return {
      ...asked,
      settings: { ...asked.settings, ...Object.fromEntries(inherited.map((name) => [name, base[name]])) },
    };
  }
  const design = designSweep(shared.initFrom && !stored ? withCheckpointSettings() : request, existing);
  inputs.keepsSplit = Boolean(design.isAllDecay);
  inputs.characters =
    stored || shared.initFrom ? stored?.characters : charactersOfDecays(design, shared, inputs);
  if ((stored ?? shared.initFrom) && design.decays?.length !== existing?.decays?.length)
    requireOneAlphabet(design, shared, inputs);
  const hasNewStages = fingerprint(design.stages) !== fingerprint(existing?.stages);

  const fresh = new Map<Trunk, RunPlan>();
  const trunks = design.trunks.map((trunk): Trunk => {
    const ofTrunk = runSettings(design.settings, trunk);
    const isPlanned = trunk.model && storedInput(textOfTrunk(shared, trunk).input);
    if (!isPlanned) fresh.set(trunk, inputs.planTrunk(trunk, ofTrunk));
    const plan = fresh.get(trunk);
    const model = trunk.model ?? { ...sizeOf(plan as RunPlan), startStep: plan?.schedule.startStep };

    const variants = design.wanted.flatMap(
      (branch) => (branch.trunk === trunk.name && decayOf(design, branch)) || [],
    );
    for (const decay of new Set(variants))
      within(changeLabel('decay', decay), () => {
        const text = textOfDecay(shared, trunk, decay);
        if (design.isAllDecay && ofTrunk.unit === 'epochs' && text.input !== textOfTrunk(shared, trunk).input)
          throw refusal(
            'bad-variant',
            'An epoch of its own text has another length.',
            'Use {setting:unit=tokens}.',
          );
        const isKnown = existing?.branches.some(
          (branch) => branch.trunk === trunk.name && branch.variant === decay.name,
        );
        if (!isKnown || !storedInput(text.input)) inputs.planDecay(trunk, ofTrunk, decay);
      });
    const stages = design.stages?.map((stage, index) =>
      within(changeLabel('stage', stage), () => {
        const known = trunk.model?.stages?.[index];
        if (known && !hasNewStages && inputs.hasStage(trunk, stage)) return known;
        const own = stageSettings(design.settings, trunk, stage);
        const size = sizeOf(inputs.planStage(trunk, ofTrunk, stage, own));
        makeSchedule(own, 0, size.tokensTrain);
        const isAlike = (['batchSize', 'blockSize', 'microBatch'] as const).every(
          (name) => own[name] === ofTrunk[name],
        );
        return isAlike ? { ...size, layout: model.layout } : size;
      }),
    );
    return { ...trunk, model: { ...model, stages } };
  });

  const plans = [...new Set(fresh.values())];
  const own = stored ?? {
    ...shared,
    initFrom: plans[0].initFolder ?? undefined,
    startStep: plans[0].schedule.startStep,
    characters: inputs.characters,
  };
  const planned = { ...design, trunks };
  const planOf = (trunk: Trunk) => inputs.planTrunk(trunk, runSettings(design.settings, trunk));
  const { tasks, notes: taskNotes } = planTasks(request, existing, planned, () => planOf(trunks[0]), inputs);
  const isGrown = design.branches.length !== existing?.branches.length || hasNewStages;
  const splitBySeed =
    !design.isAllDecay &&
    new Set(trunks.map(({ seed }) => seed)).size > 1 &&
    plans.some((plan) => plan.isSplitBySeed);
  const notes = [
    ...design.notes,
    ...checkSchedules(planned, own.startStep),
    ...(plans.length > 0 ? checkComparable(planned, shared, planOf, inputs) : []),
    ...plans.flatMap((plan) => [...plan.notes, ...plan.advice]),
    ...sourceNotes(design, plans.at(0), shared.mix),
    ...inputs.notes,
    ...(stored && !texts && isGrown ? changedTextNotes(out) : []),
    ...contextNotes,
    ...taskNotes,
    ...(splitBySeed ? [SPLIT_NOTE] : []),
  ];
  const memoryBytes = Math.max(...plans.map((plan) => plan.memoryBytes));
  const preview = plans.length > 0 ? { excerpt: plans[0].corpus.excerpt, memoryBytes } : null;
  return {
    ...planned,
    notes: [...new Set(notes)],
    existing,
    trainer: { own },
    sources: inputs.sources,
    tasks,
    preview,
  };
}
