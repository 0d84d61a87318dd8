/** The flags that say what a sweep crosses, which `sweep plan` and `sweep run` share. */
import { InvalidArgumentError, type Command } from 'commander';
import type { Call } from '../../../core/api/api.ts';
import { parseNumbers, splitList } from '../../../core/sweep/design/axes.ts';
import { keyOf, splitValues } from '../../../core/sweep/design/keys.ts';
import type { SweepRequest } from '../../../core/sweep/design/schema.ts';
import { refusal } from '../../../core/system/errors.ts';
import type { Settings } from '../../../core/train/settings/settings.ts';
import { givenSettings } from '../../setting-options.ts';

export interface GridOptions extends Partial<Settings> {
  budgets?: string;
  settings?: string;
  lrs?: string;
  seeds?: string;
  vary?: [key: string, values: string[]][];
  file?: string;
  remoteData?: string[];
}

function parseVary(text: string, earlier: GridOptions['vary'] = []): GridOptions['vary'] {
  const [, key, values] = /^\s*(?!__)([^=\s]+)\s*=(.*)$/s.exec(text) ?? [];
  if (!key) throw new InvalidArgumentError('Write it as key=value,value, such as weight_decay=0,0.1.');
  return [...earlier, [key, splitValues(keyOf(key), values)]];
}

export function addGridOptions(command: Command): Command {
  return command
    .option(
      '--budgets <list>',
      'The training lengths to get a finished model for, in --unit and with the decay included, such as 20,40,80 or 1M,2M.',
    )
    .option(
      '--settings <list>',
      'Model sizes as hidden-depth-heads, such as 64-2-2,128-4-4. Each has its own trunk. Default: the size that --n-embd, --n-layer and --n-head give.',
    )
    .option('--lrs <list>', 'Learning rates, such as 1e-3,3e-3. Each size is trained at each. Default: --lr.')
    .option(
      '--seeds <list>',
      'Seeds, such as 1,2,3. Each size and rate is trained with each, for a mean and a standard deviation. Default: --seed.',
    )
    .option(
      '--vary <key=values>',
      'Train with each of these values of a flag of `anneal train`, or of a variable of your own trainer, as in weight_decay=0,0.1. The first is the control. It may be repeated, and the lists are crossed.',
      parseVary,
    )
    .option(
      '--file <sweep.json>',
      'Read the sweep from a JSON file, which may have decays, stages and a trainer of your own. Flags override its keys.',
    );
}

const LISTS = { lr: 'rates', seed: 'seeds', steps: 'budgets' } as const;

/** Flags take the place of the file's keys. */
export async function gridRequest(call: Call, options: GridOptions): Promise<SweepRequest> {
  const { file } = options;
  const base: SweepRequest =
    file === undefined
      ? { data: [], settings: {} }
      : await call('sweeps.readFile', { file, isTextRemote: options.remoteData !== undefined });
  const numbers = (flag: 'budgets' | 'lrs' | 'seeds') =>
    options[flag] === undefined ? undefined : parseNumbers(options[flag], `{setting:${flag}}`);
  if (options.settings?.trim() === '')
    throw refusal('bad-list', '{setting:settings} is empty.', 'Give sizes such as 128-4-4.');
  const lists = {
    ...{ budgets: numbers('budgets'), rates: numbers('lrs'), seeds: numbers('seeds') },
    sizes: options.settings && splitList(options.settings),
  };
  const settings = givenSettings(options);
  const varied = new Map<string, string[]>();
  for (const [key, values] of options.vary ?? []) varied.set(key, [...(varied.get(key) ?? []), ...values]);

  const overridden = [...Object.keys(settings), ...varied.keys()].map(keyOf);
  for (const [key, list] of Object.entries(LISTS)) {
    if (overridden.includes(key) && (key !== 'steps' || varied.has(key))) delete base[list];
    if (lists[list]) overridden.push(key);
  }
  const kept = Object.entries(base.vary ?? {}).filter(([key]) => !overridden.includes(keyOf(key)));
  return {
    ...base,
    ...Object.fromEntries(Object.entries(lists).filter(([, list]) => list !== undefined)),
    settings: { ...base.settings, ...settings },
    vary: Object.fromEntries([...kept, ...varied]),
  };
}
