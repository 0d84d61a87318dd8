/** The flags for a run's settings. */
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Call } from '../core/api/api.ts';
import { HUB_PREFIX } from '../core/hub/names.ts';
import { flagOf, inTerminalWords } from '../core/system/wording.ts';
import { PRESET_IDS } from '../core/train/settings/presets.ts';
import {
  describeRule,
  FIELDS,
  isSwitch,
  SETTING_NAMES,
  type Field,
  type Settings,
} from '../core/train/settings/settings.ts';
import { parseShares } from '../core/train/settings/shares.ts';
import { parseNumber, parseWholeNumber, stepReporter } from './terminal.ts';

/** Defaults are shown but not applied: a checkpoint or a sweep that exists supplies what was not really given. */
export function settingOption(name: keyof Settings, standard = FIELDS[name].default): Option {
  const { help, details, choices, takesPath, rule }: Field = FIELDS[name];
  if (isSwitch(FIELDS[name])) return new Option(flagOf(name), inTerminalWords(`${help} ${details}`));
  const placeholder = takesPath ? 'choice or path' : choices ? 'choice' : rule?.whole ? 'n' : 'x';
  const sentences = [help, details, standard !== undefined && `Default: ${standard}.`].filter(Boolean);
  const option = new Option(`${flagOf(name)} <${placeholder}>`, inTerminalWords(sentences.join(' ')));
  if (takesPath) return option;
  if (!rule) return option.choices(choices as string[]);
  // A parser's `allowed` is listed in docs/reference.md.
  const parse = rule.whole ? parseWholeNumber : parseNumber;
  return option.argParser(Object.assign((text: string) => parse(text), { allowed: describeRule(rule) }));
}

export const presetOption = (): Option =>
  new Option(
    '--preset <name>',
    'Start from the settings of a preset; other flags override them. modern sets the architecture, the optimizer, the rate and the schedule, and neither size nor length.',
  ).choices(PRESET_IDS);

export function givenSettings(options: Partial<Settings>): Partial<Settings> {
  const given = SETTING_NAMES.filter((name) => options[name] !== undefined);
  return Object.fromEntries(given.map((name) => [name, options[name]]));
}

/** With the folder of a tokenizer in the place of its `hf:NAME`. */
export async function withFetchedTokenizer(
  call: Call,
  settings: Partial<Settings>,
): Promise<Partial<Settings>> {
  const { tokenizer: name } = settings;
  if (!name?.startsWith(HUB_PREFIX)) return settings;
  const { folder } = await call('models.fetchTokenizer', { name }, { emit: stepReporter() });
  return { ...settings, tokenizer: folder };
}

export interface SourceOptions {
  valData?: string[];
  mix?: number[];
}

function parseMix(text: string): number[] {
  const shares = parseShares(text);
  if (shares.some(Number.isNaN))
    throw new InvalidArgumentError('Give a number for each path, such as 0.7,0.3.');
  return shares;
}

export function addSourceOptions(command: Command): Command {
  return command
    .option(
      '--val-data <paths...>',
      'Fixed validation text. Each path is a source with a loss of its own, and nothing of --data is held out. With --remote-data, these paths are on the server too.',
    )
    .option(
      '--mix <shares>',
      'The share of sequences from each path of --data, in order, such as 0.7,0.3. A share may be 0. Default: by size.',
      parseMix,
    );
}
