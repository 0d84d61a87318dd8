/** Finds the faults of a trainer's templates before anything runs. Pure. */
import { AnnealError, refusal } from '../../system/errors.ts';
import type { Design } from '../design/design.ts';
import { sizeText } from '../design/lists.ts';
import type { SweepRequest } from '../design/request.ts';
import { fill, usesName, type Values } from './template.ts';
import type { CommandTrainer, Reading } from './trainer.ts';
import { branchValues, PATH_NAMES, runValues, trunkValues } from './values.ts';

/** The settings that reach a template, or shape the plan. */
export const COMMAND_SETTINGS = [
  ...(['unit', 'decayRatio', 'minDecay', 'decayType', 'lr', 'minLr', 'warmup', 'seed'] as const),
  ...(['nEmbd', 'nLayer', 'nHead', 'schedule'] as const),
];

export const isReading = (source: unknown): source is Reading =>
  typeof source === 'object' && source !== null && ('pattern' in source || 'csv' in source);

function checkTemplates(key: string, templates: (string | undefined)[] | undefined, values: Values): void {
  try {
    for (const template of templates ?? []) fill(template ?? '', values);
  } catch (error) {
    if (!(error instanceof AnnealError)) throw error;
    throw refusal(error.code, `In the trainer's "${key}": ${error.message}`, error.hint);
  }
}

function checkReading(key: string, reading: Reading, values: Values): void {
  if ('csv' in reading) return checkTemplates(key, [reading.csv], values);
  const hint = 'Write a regular expression with the number in brackets, such as val_loss=(\\S+).';
  let groups: number;
  try {
    groups = (new RegExp(`${reading.pattern}|`).exec('') as RegExpExecArray).length - 1;
    new RegExp(reading.pattern);
  } catch (error) {
    throw refusal('bad-pattern', `The pattern of "${key}" is not valid: ${(error as Error).message}.`, hint);
  }
  if (groups === 0)
    throw refusal('bad-pattern', `The pattern of "${key}" has no group for the number.`, hint);
}

function checkRequest(
  { data, initFrom, settings, only, where }: SweepRequest,
  trainer: CommandTrainer,
): void {
  // On a server, the device says whether its jobs take a GPU.
  const used: string[] = [...COMMAND_SETTINGS, ...(where ? ['device'] : [])];
  const unused = Object.keys(settings).filter((name) => !used.includes(name));
  const flags = [...(data.length > 0 ? ['data'] : []), ...(initFrom ? ['initFrom'] : []), ...unused].map(
    (key) => `{setting:${key}}`,
  );
  if (flags.length > 0) {
    throw refusal(
      'bad-setting',
      `${flags.join(', ')} cannot apply: this sweep runs another trainer.`,
      'Put such values into its command, or under its "variables".',
    );
  }
  if (only === 'trunk' && !trainer.trunk)
    throw refusal(
      'no-trunk-command',
      'The trainer has no "trunk" command.',
      'Add one, or leave {setting:trunkOnly} out.',
    );
}

/** Refuses what cannot work, and returns notes on what may surprise. */
export function checkTrainer(trainer: CommandTrainer, design: Design, request: SweepRequest): string[] {
  checkRequest(request, trainer);
  const { settings, trunks, wanted } = design;
  const paths = Object.fromEntries(PATH_NAMES.map((name) => [name, '']));
  const bare = runValues({ ...trainer, variables: {} }, settings, trunks[0]);
  const builtIn = { ...trunkValues(bare, [1]), ...branchValues(bare, wanted[0]), ...paths };
  const taken = Object.keys(trainer.variables).find((name) => Object.hasOwn(builtIn, name));
  if (taken)
    throw refusal('bad-template', `The sweep itself sets {${taken}}.`, 'Give the variable another name.');

  const run = runValues(trainer, settings, trunks[0]);
  const branch = { ...branchValues(run, wanted[0]), ...paths };
  checkTemplates('checkpoint', [trainer.checkpoint], { ...run, branch: 1, out: '' });
  checkTemplates('decay', trainer.decay, branch);
  checkTemplates('final_checkpoint', [trainer.finalCheckpoint], branch);
  checkTemplates('trunk', trainer.trunk, { ...trunkValues(run, [1]), out: '' });
  checkTemplates('trunk_resume', trainer.trunkResume, { ...trunkValues(run, [1]), ...paths, branch: 1 });
  for (const key of ['loss', 'params', 'tokens'] as const) {
    const source = trainer[key];
    if (isReading(source)) checkReading(key, source, branch);
  }
  if (!usesName([trainer.checkpoint], 'branch')) {
    const hint = 'Put {branch} where the name has the epoch or step, as in epoch_{branch:03}.ckpt.';
    throw refusal('bad-template', 'The checkpoint pattern is the same for every branch.', hint);
  }
  const places = trunks.map((trunk) =>
    fill(trainer.checkpoint, { ...runValues(trainer, settings, trunk), branch: 1, out: trunk.name }),
  );
  if (new Set(places).size < trunks.length) {
    const hint = 'Put {run} into it, which is the name of the trunk.';
    throw refusal('bad-template', 'The checkpoint pattern is the same for two trunks.', hint);
  }
  const { params } = trainer;
  const sizes = [...new Set(trunks.map(({ size }) => sizeText(size)))];
  const uncounted =
    typeof params === 'object' && 'bySetting' in params
      ? sizes.filter((size) => !params.bySetting[size])
      : [];
  if (uncounted.length > 0 || (typeof params === 'number' && sizes.length > 1)) {
    const message = `"params" has no count of its own for ${(uncounted.length > 0 ? uncounted : sizes.slice(1)).join(', ')}.`;
    throw refusal('bad-setting', message, 'Give one for each setting, as in {"128-4-4": 812000}.');
  }

  const lacking = [
    ...(trainer.loss ? [] : ['the final loss']),
    ...(params || sizes.length === 1 ? [] : ['the parameters']),
    ...(trainer.tokens || settings.unit === 'tokens' ? [] : ['the tokens']),
  ];
  return [
    ...(lacking.length > 0
      ? [`The trainer does not say where to read ${lacking.join(' or ')}, so the sweep runs without a fit.`]
      : []),
    ...(usesName(trainer.decay, 'checkpoint')
      ? []
      : ['The decay command has no {checkpoint}, so it must find the branch checkpoint itself.']),
  ];
}
