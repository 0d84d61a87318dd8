/** The flags for a run's settings. */
import { Option } from 'commander';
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
import { parseNumber, parseWholeNumber } from './terminal.ts';

/** Defaults are shown but not applied: a checkpoint or a sweep that exists supplies what was not really given. */
export function settingOption(name: keyof Settings, standard = FIELDS[name].default): Option {
  const { help, details, choices, rule }: Field = FIELDS[name];
  if (isSwitch(FIELDS[name])) return new Option(flagOf(name), inTerminalWords(`${help} ${details}`));
  const placeholder = choices ? 'choice' : rule?.whole ? 'n' : 'x';
  const sentences = [help, details, standard !== undefined && `Default: ${standard}.`].filter(Boolean);
  const option = new Option(`${flagOf(name)} <${placeholder}>`, inTerminalWords(sentences.join(' ')));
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
