/** The request and the command that add one proposed run to its sweep. */
import { flagOf } from '../../system/wording.ts';
import { shellLine } from '../../train/settings/command-line.ts';
import { makeSchedule } from '../../train/settings/schedule.ts';
import { rateText, sizeText } from '../design/axes.ts';
import { checkWarmup } from '../design/budgets.ts';
import { designSweep } from '../design/design.ts';
import { LISTED_KEYS, typedValue } from '../design/keys.ts';
import { runSettings } from '../design/runs.ts';
import type { SweepRequest, Trunk } from '../design/schema.ts';
import type { BranchRow, SweepReport } from '../results/report.ts';
import type { ProposedRun } from '../stored-predictions.ts';
import type { Candidate } from './candidates.ts';

const SCHEDULE_SETTINGS = ['decayType', 'decayRatio', 'minDecay'] as const;

export function nextCommand({
  out = '',
  sizes = [],
  budgets = [],
  rates = [],
  seeds = [],
  vary = {},
  settings,
}: SweepRequest): string {
  return shellLine([
    ...['anneal', 'sweep', 'run', '--out', out, '--settings', sizes.join(), '--budgets', budgets.join()],
    ...['--lrs', rates.map(rateText).join(), '--seeds', seeds.join()],
    ...Object.entries(vary).flatMap(([key, [value]]) => {
      const text = typedValue(key, value);
      return text === null ? [] : ['--vary', `${key}=${text}`];
    }),
    ...Object.entries(settings).flatMap(([name, value]) => [flagOf(name), String(value)]),
  ]);
}

/** The run takes its seed, its varied values and its decay from `model`. It throws what the sweep would refuse. */
export function requestFor(
  { folder, record }: SweepReport,
  model: BranchRow,
  { size, budget }: Candidate,
  lr: number,
): { request: SweepRequest; run: ProposedRun; branches: number } {
  const { trainer, isAllDecay } = record;
  const values = Object.fromEntries(
    Object.entries(model.values).filter(([key]) => !LISTED_KEYS.includes(key)),
  );
  const ofModel = record.trunks.find(({ name }) => name === model.trunk) as Trunk;
  // A later request may have changed the decay that the sweep gives a new branch.
  const usual = { ...record.settings, ...ofModel.settings, ...model.settings };
  const changed = isAllDecay ? [] : SCHEDULE_SETTINGS.filter((name) => model[name] !== usual[name]);
  const request: SweepRequest = {
    ...{ out: folder, data: [], adds: true },
    ...{ sizes: [sizeText(size)], budgets: [budget], rates: [lr], seeds: [model.seed] },
    vary: Object.fromEntries(Object.entries(values).map(([key, value]) => [key, [value]])),
    settings: Object.fromEntries(changed.map((name) => [name, model[name]])),
  };

  const { settings, trunks, wanted } = designSweep(request, record, 'command' in trainer);
  const branch = wanted.find(({ variant = null }) => variant === model.variant) ?? wanted[0];
  const single = runSettings(settings, trunks.find(({ name }) => name === branch.trunk) as Trunk, branch);
  if ('command' in trainer)
    checkWarmup([branch], single.warmup, (amount) => amount, single.unit.slice(0, -1));
  else if (!isAllDecay)
    makeSchedule(single, ofModel.model?.startStep ?? trainer.own.startStep, ofModel.model?.tokensTrain ?? 0);

  const { decay, decayType, variant } = branch;
  const run = { setting: sizeText(size), lr, seed: model.seed, budget, decay, decayType, variant, values };
  return { request, run, branches: wanted.length };
}
