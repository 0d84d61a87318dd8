/** Writes a sweep out so that it can be run again: as a request, a terminal command or a sweep file. */
import { whereFlags } from '../launch/spec/where-flags.ts';
import type { Where } from '../launch/spec/where.ts';
import { flagOf } from '../system/wording.ts';
import { shellLine, trainFlags } from '../train/settings/command-line.ts';
import {
  hasDefault,
  INHERITED_SETTINGS,
  SETTING_NAMES,
  snakeCased,
  type SettingName,
  type Settings,
} from '../train/settings/settings.ts';
import { rateText, sizeText } from './design/axes.ts';
import { fingerprint } from './design/changes.ts';
import { branchesByTrunk } from './design/design.ts';
import { isSharedSetting, withSweepDefaults } from './design/shared-settings.ts';
import { FROM_RUN, settingOf, typedValue } from './design/keys.ts';
import { runSettings } from './design/runs.ts';
import type { Recipe, Stage, SweepRequest, Trunk, Value } from './design/schema.ts';
import { unlessEmpty } from './design/trunks.ts';
import { distinctValues, recipeName, valuesOf } from './design/vary.ts';
import type { CommandTrainer } from './external/trainer.ts';
import type { SweepRecord } from './record.ts';

/** Whether the request has what flags cannot say. */
export function needsFile({ trainer, recipes, decays, stages, vary = {} }: SweepRequest): boolean {
  const hasLists = Object.entries(vary).some(([key, values]) =>
    values.some((value) => typedValue(key, value) === null),
  );
  return Boolean(trainer || recipes?.length || decays?.length || stages?.length || hasLists);
}

/** For a request that needs no file. */
export function sweepCommand(request: SweepRequest): string {
  const { budgets, sizes, rates, seeds, only, settings, vary = {}, tasks = [], branchFrom } = request;
  const lists = { budgets, settings: sizes, lrs: rates?.map(rateText), seeds };
  // `trainFlags` leaves out the defaults of a single run, and a sweep has two of its own.
  const { keep, schedule } = withSweepDefaults({});
  const flags = trainFlags({ ...request, settings: { ...settings, schedule, keep: undefined } });
  flags.splice(flags.lastIndexOf('--schedule'), 2);
  // What is left out would come from the checkpoint or its run, so a default must be given too.
  for (const name of branchFrom ? new Set([...FROM_RUN, ...INHERITED_SETTINGS, 'lr'] as const) : [])
    if (settings[name] !== undefined && hasDefault(settings, name))
      flags.push(flagOf(name), String(settings[name]));
  return shellLine([
    ...['anneal', 'sweep', 'run'],
    ...Object.entries(lists).flatMap(([name, list]) => (list?.length ? [`--${name}`, list.join(',')] : [])),
    ...Object.entries(vary).flatMap(([key, values]) => [
      '--vary',
      `${key}=${values.map((value) => typedValue(key, value)).join()}`,
    ]),
    ...(branchFrom ? ['--branch-from', branchFrom] : []),
    ...(tasks.length > 0 ? ['--tasks', ...tasks] : []),
    ...(request.data.length === 0 && flags[0] === '--data' && (branchFrom || vary.data)
      ? flags.slice(1)
      : flags),
    ...((settings.keep ?? keep) !== keep ? ['--keep', String(settings.keep)] : []),
    ...(only ? [`--${only}-only`] : []),
  ]);
}

/** Runs what `sweepFileText` gives, once it is saved as sweep.json. */
export const sweepFileCommand = ({ where, only, gpus = 1, nodes = 1 }: SweepRequest): string =>
  shellLine([
    ...'anneal sweep run --file sweep.json'.split(' '),
    ...whereFlags(where),
    ...Object.entries({ gpus, nodes }).flatMap(([flag, count]) =>
      count > 1 ? [`--${flag}`, String(count)] : [],
    ),
    ...(only ? [`--${only}-only`] : []),
  ]);

function trainerKeys({ params, tokens, ...rest }: CommandTrainer): object {
  return {
    ...snakeCased(rest),
    params: typeof params === 'object' && 'bySetting' in params ? params.bySetting : params,
    tokens: tokens && snakeCased(tokens),
  };
}

function changeKeys(change: Recipe & Partial<Stage>): object {
  const { name, steps, settings, ...rest } = change;
  return { name, steps: steps || undefined, ...snakeCased({ ...settings, ...rest, inherited: undefined }) };
}

export function sweepFileText(request: SweepRequest): string {
  const { name, out, budgets, sizes, rates, seeds, vary = {}, settings, trainer } = request;
  const { data, valData, mix, field, encoding, initFrom, branchFrom, tasks } = request;
  const listed = (changes: Recipe[] = []) => (changes.length > 0 ? changes.map(changeKeys) : undefined);
  const content = {
    version: 1,
    ...{ name, out, budgets, settings: sizes, lrs: rates, seeds },
    vary: Object.keys(vary).length > 0 ? vary : undefined,
    ...snakeCased({
      data: trainer ? undefined : data,
      valData,
      mix,
      field,
      encoding,
      initFrom,
      branchFrom,
      ...settings,
    }),
    tasks: tasks?.length ? tasks : undefined,
    ...{ recipes: listed(request.recipes), decays: listed(request.decays), stages: listed(request.stages) },
    ...{ gpus: request.gpus, nodes: request.nodes },
    trainer: trainer && trainerKeys(trainer),
  };
  return JSON.stringify(content, null, 2) + '\n';
}

function whereOf({ remote, trainer, trunks }: SweepRecord): Where | undefined {
  if (!remote) return undefined;
  const { servers, terms } = remote;
  const pairs = new Set(trunks.map(({ size, server }) => `${sizeText(size)}=${server}`));
  const oneEach = pairs.size === new Set(trunks.map(({ size }) => sizeText(size))).size;
  const [only] = servers;
  return {
    ...(servers.length > 1
      ? { on: oneEach ? [...pairs].join(',') : 'auto' }
      : only.local
        ? { server: only.name }
        : { on: only.name }),
    servers: terms.serversFile ?? undefined,
    gpu: terms.gpu ?? undefined,
    noData: servers.some(({ data_ready }) => !data_ready) || undefined,
    ...('own' in trainer && (terms.upload ? { upload: true } : { remoteData: trainer.own.data })),
    dir: terms.dir ?? undefined,
    sync: terms.sync ?? undefined,
  };
}

/** The values that its branches have, in the order in which they were asked for. Recipes bring their own key. */
function varyOf({ vary = {}, trunks, branches }: SweepRecord): Record<string, Value[]> {
  const keys = Object.keys(vary).filter((key) => key !== 'recipe' && key !== 'steps');
  const rows = branchesByTrunk(trunks, branches).flatMap(([trunk, own]) =>
    own.map((branch) => valuesOf(keys, trunk, branch)),
  );
  const isUsed = (key: string, value: Value) =>
    rows.some((row) => fingerprint(row[key]) === fingerprint(value));
  return Object.fromEntries(keys.map((key) => [key, vary[key].filter((value) => isUsed(key, value))]));
}

/** The request that would make this sweep anew, with the decay that was last asked for. */
export function requestOf(record: SweepRecord): SweepRequest {
  const { settings, trainer, trunks, branches, tasks, isAllDecay } = record;
  const where = whereOf(record);
  const external = 'command' in trainer;
  const vary = varyOf(record);
  const varied = Object.keys(vary).map(settingOf);
  const given = SETTING_NAMES.filter(
    (name) =>
      isSharedSetting(name, external) &&
      !varied.includes(name) &&
      (!external || !hasDefault(settings, name) || name === 'warmup'),
  );
  const recipeOf = (trunk: Trunk) => record.recipes?.find(({ name }) => name === recipeName(trunk.values));
  const recipes = record.recipes?.filter((recipe) => trunks.some((trunk) => recipeOf(trunk) === recipe));
  const decays = record.decays?.filter(({ name }) => branches.some(({ variant }) => variant === name));

  /** A list would take the place of what the recipes set, so one that they account for is left to them. */
  function unlessOfRecipes<T>(names: SettingName[], ofTrunk: (run: Settings) => T): T[] | undefined {
    const ofRecipe = (trunk: Trunk) => ({ ...settings, ...recipeOf(trunk)?.settings });
    const own = (trunk: Trunk) => ofTrunk(runSettings(settings, trunk));
    const isSet = recipes?.some((recipe) => names.some((name) => name in recipe.settings));
    if (!isSet || trunks.some((trunk) => own(trunk) !== ofTrunk(ofRecipe(trunk))))
      return distinctValues(trunks.map(own));
    given.push(...names);
    return undefined;
  }
  const sizes = unlessOfRecipes(['nEmbd', 'nLayer', 'nHead'], (run) =>
    sizeText({ hidden: run.nEmbd, depth: run.nLayer, heads: run.nHead }),
  );
  const rates = vary.lr ? undefined : unlessOfRecipes(['lr'], ({ lr }) => lr);
  const { data = [], valData, mix, field, encoding, initFrom } = 'own' in trainer ? trainer.own : {};
  return {
    ...{ data, valData, mix, field, encoding, ...(isAllDecay ? { branchFrom: initFrom } : { initFrom }) },
    budgets: distinctValues(branches.map(({ budget }) => budget)).sort((a, b) => a - b),
    ...{ sizes, rates, seeds: vary.seed ? undefined : distinctValues(trunks.map(({ seed }) => seed)) },
    ...{ vary: unlessEmpty(vary), recipes, decays, stages: record.stages, tasks },
    settings: Object.fromEntries(given.map((name) => [name, settings[name]])),
    trainer: external
      ? { ...trainer.command, dir: where?.sync ?? where?.dir ?? trainer.command.dir }
      : undefined,
    ...(record.gpus && { gpus: record.gpus }),
    ...(record.nodes && { nodes: record.nodes }),
    where,
  };
}
