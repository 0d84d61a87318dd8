/** Writes a sweep out so that it can be run again: as a request, a terminal command or a sweep file. */
import type { Where } from '../launch/spec/where.ts';
import { shellLine, trainFlags } from '../train/settings/command-line.ts';
import { hasDefault, SETTING_NAMES, snakeCased } from '../train/settings/settings.ts';
import { rateText, sizeText } from './design/axes.ts';
import { isSharedSetting, withSweepDefaults } from './design/design.ts';
import type { SweepRequest } from './design/schema.ts';
import type { CommandTrainer } from './external/trainer.ts';
import type { SweepRecord } from './record.ts';

/** For Anneal's trainer. An external one needs a sweep file. */
export function sweepCommand(request: SweepRequest): string {
  const { budgets, sizes, rates, seeds, only, settings } = request;
  const lists = { budgets, settings: sizes, lrs: rates?.map(rateText), seeds };
  // `trainFlags` leaves out the defaults of a single run, and a sweep has two of its own.
  const { keep, schedule } = withSweepDefaults({});
  const flags = trainFlags({ ...request, settings: { ...settings, schedule, keep: undefined } });
  flags.splice(flags.lastIndexOf('--schedule'), 2);
  return shellLine([
    ...['anneal', 'sweep', 'run'],
    ...Object.entries(lists).flatMap(([name, list]) => (list?.length ? [`--${name}`, list.join(',')] : [])),
    ...flags,
    ...((settings.keep ?? keep) !== keep ? ['--keep', String(settings.keep)] : []),
    ...(only ? [`--${only}-only`] : []),
  ]);
}

function trainerKeys({ params, tokens, ...rest }: CommandTrainer): object {
  return {
    ...snakeCased(rest),
    params: typeof params === 'object' && 'bySetting' in params ? params.bySetting : params,
    tokens: tokens && snakeCased(tokens),
  };
}

export function sweepFileText(request: SweepRequest): string {
  const {
    name,
    out,
    budgets,
    sizes,
    rates,
    seeds,
    data,
    valData,
    mix,
    field,
    encoding,
    initFrom,
    settings,
    trainer,
  } = request;
  const content = {
    version: 1,
    ...{ name, out, budgets, settings: sizes, lrs: rates, seeds },
    ...snakeCased({ data: trainer ? undefined : data, valData, mix, field, encoding, initFrom, ...settings }),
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

/** The request that would make this sweep anew, with the decay that was last asked for. */
export function requestOf(record: SweepRecord): SweepRequest {
  const { settings, trainer, trunks, branches } = record;
  const where = whereOf(record);
  const distinct = <T>(values: T[]) => [...new Set(values)];
  const external = 'command' in trainer;
  const given = SETTING_NAMES.filter(
    (name) =>
      isSharedSetting(name, external) && (!external || !hasDefault(settings, name) || name === 'warmup'),
  );
  const { data = [], valData, mix, field, encoding, initFrom } = 'own' in trainer ? trainer.own : {};
  return {
    ...{ data, valData, mix, field, encoding, initFrom },
    budgets: distinct(branches.map(({ budget }) => budget)).sort((a, b) => a - b),
    sizes: distinct(trunks.map(({ size }) => sizeText(size))),
    rates: distinct(trunks.map(({ lr }) => lr)),
    seeds: distinct(trunks.map(({ seed }) => seed)),
    settings: Object.fromEntries(given.map((name) => [name, settings[name]])),
    trainer: external
      ? { ...trainer.command, dir: where?.sync ?? where?.dir ?? trainer.command.dir }
      : undefined,
    where,
  };
}
