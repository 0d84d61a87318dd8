/** The terminal command for a run, ready to paste into a POSIX shell. */
import { whereFlags } from '../../launch/spec/where-flags.ts';
import { flagOf } from '../../system/wording.ts';
import type { RunRequest } from './schema.ts';
import { hasDefault, INHERITED_SETTINGS, SETTING_NAMES } from './settings.ts';

export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export const shellLine = (words: string[]): string => words.map(shellQuote).join(' ');

/** Only the flags that differ from their defaults. */
export function trainFlags(request: RunRequest): string[] {
  const { data, valData, mix, settings, field, encoding, initFrom, name, out, where } = request;
  const words = where?.remoteData?.length ? [] : ['--data', ...data];
  if (valData?.length) words.push('--val-data', ...valData);
  for (const [option, value] of Object.entries({ mix: mix?.join(), field, encoding, initFrom, name, out })) {
    if (value) words.push(flagOf(option), value);
  }
  for (const setting of SETTING_NAMES) {
    const value = settings[setting];
    const inherited = initFrom && INHERITED_SETTINGS.includes(setting);
    const isDefault = !inherited && hasDefault(settings, setting);
    if (value === undefined || isDefault) continue;
    words.push(flagOf(setting), ...(value === true ? [] : [String(value)]));
  }
  return [...words, ...whereFlags(where)];
}

export const trainArguments = (request: RunRequest): string[] => ['anneal', 'train', ...trainFlags(request)];
export const trainCommand = (request: RunRequest): string => shellLine(trainArguments(request));
