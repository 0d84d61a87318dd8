/** The workspace's profile, which every ingest uses unless it is given another. */
import fs from 'node:fs';
import path from 'node:path';
import { readText } from '../../formats/encoding.ts';
import { refusal } from '../../system/errors.ts';
import { remove, replaceFile, statIfPresent } from '../../system/files.ts';
import { workspacePath } from '../../system/paths.ts';
import { DEFAULT_PROFILE, parseProfile, type Profile } from '../labels/profile.ts';

const profileFile = () => workspacePath('benchmarks', 'profile.json');
const textOf = (file: string) => (statIfPresent(file)?.isFile() ? (readText(file)?.text ?? '') : null);

/** With a line for each rule. */
function defaultText(): string {
  const lines = Object.entries(DEFAULT_PROFILE).map(([key, value]) => {
    const rules = Array.isArray(value)
      ? value.filter(Array.isArray).map((rule) => JSON.stringify(rule))
      : typeof value === 'object'
        ? Object.entries(value).map(([name, rule]) => `"${name}": ${JSON.stringify(rule)}`)
        : [];
    const whole = JSON.stringify(value);
    return `  "${key}": ${rules.length > 0 ? `${whole[0]}\n    ${rules.join(',\n    ')}\n  ${whole.at(-1)}` : whole}`;
  });
  return `{\n${lines.join(',\n')}\n}\n`;
}

export const profileText = (): string => textOf(profileFile()) ?? defaultText();

export function loadProfile(file?: string): Profile {
  const text = textOf(file ?? profileFile());
  if (file && text === null) throw refusal('no-such-path', `There is no file ${file}.`, 'Check the path.');
  return parseProfile(file ?? profileFile(), text);
}

/** Empty text brings the default back. */
export function saveProfile(text: string): void {
  if (text.trim() === '' || text === defaultText()) return remove(profileFile());
  parseProfile('The profile', text);
  fs.mkdirSync(path.dirname(profileFile()), { recursive: true });
  replaceFile(profileFile(), text);
}
