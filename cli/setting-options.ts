/** The flags for a run's settings. */
import { Option } from 'commander';
import { flagOf } from '../core/system/wording.ts';
import { FIELDS, SETTING_NAMES, type Field, type Settings } from '../core/train/settings/settings.ts';
import { parseNumber } from './terminal.ts';

/** Defaults are shown but not applied: a checkpoint or a sweep that exists supplies what was not really given. */
export function settingOption(name: keyof Settings, standard = FIELDS[name].default): Option {
  const { help, choices, rule }: Field = FIELDS[name];
  const placeholder = choices ? 'choice' : rule?.whole ? 'n' : 'x';
  const option = new Option(
    `${flagOf(name)} <${placeholder}>`,
    standard === undefined ? help : `${help} Default: ${standard}.`,
  );
  return choices ? option.choices(choices as string[]) : option.argParser(parseNumber);
}

export function givenSettings(options: Partial<Settings>): Partial<Settings> {
  const given = SETTING_NAMES.filter((name) => options[name] !== undefined);
  return Object.fromEntries(given.map((name) => [name, options[name]]));
}
