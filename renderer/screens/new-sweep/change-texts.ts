/** Turns a recipe, a decay or a stage into the texts of the form's fields, and back. */
import { readTypedNumber } from '../../../core/formats/typed-number.ts';
import { rateText } from '../../../core/sweep/design/axes.ts';
import { MAX_NAME, type Change, type Kind } from '../../../core/sweep/design/changes.ts';
import { joinWords, splitWords } from '../../../core/sweep/external/shell-words.ts';
import { refusal, type Problem } from '../../../core/system/errors.ts';
import {
  describeRule,
  FIELDS,
  isSwitch,
  obeys,
  type SettingName,
} from '../../../core/train/settings/settings.ts';
import { parseShare } from '../../../core/train/settings/shares.ts';
import { attempt } from '../../lib/attempt.ts';
import { reading, sourceTexts, variablesOf, variablesText, type SourceTexts } from './command-texts.ts';

export interface SettingRow {
  name: SettingName;
  text: string;
}

export interface ChangeTexts {
  name: string;
  steps: string;
  settings: SettingRow[];
  /** Empty where it keeps the trunk's text. */
  data: string[];
  /** By path, of its own text or else of the trunk's. */
  shares: Record<string, string>;
  valData: string[];
  field: string;
  encoding: string;
  variables: string;
  command: string;
  loss: SourceTexts;
  finalCheckpoint: string;
}

/** What the rest of the form says. */
export interface Surroundings {
  external: boolean;
  trunkPaths: string[];
  /** The settings that a recipe cannot decide, each with the label of the list that does. */
  listed?: Partial<Record<SettingName, string>>;
}

export const settingText = (value: string | number | boolean): string =>
  typeof value === 'number' ? rateText(value) : String(value);

export const sharesOf = (paths: string[], mix: number[] = []): Record<string, string> =>
  Object.fromEntries(paths.map((path, at) => [path, String(mix[at] ?? '')]));

export function changeTexts(change: Change, trunkPaths: string[]): ChangeTexts {
  const { name, steps, data = [], valData = [], field = '', encoding = '', finalCheckpoint = '' } = change;
  const given = Object.entries(change.settings) as [SettingName, string | number | boolean | undefined][];
  return {
    ...{ name, steps: String(steps || ''), field, encoding, finalCheckpoint },
    settings: given.flatMap(([name, value]) =>
      value === undefined ? [] : { name, text: settingText(value) },
    ),
    ...{ data: [...data], valData: [...valData], shares: sharesOf(change.data ?? trunkPaths, change.mix) },
    variables: variablesText(change.variables),
    command: joinWords(change.command ?? []),
    loss: sourceTexts(change.loss),
  };
}

const filled = (paths: string[]) => paths.flatMap((path) => path.trim() || []);

/** The paths that its shares are of. */
export const pathsOf = ({ data }: ChangeTexts, trunkPaths: string[]): string[] =>
  filled(data).length > 0 ? filled(data) : trunkPaths;

const bad = (hint: string) => refusal('bad-variant', '', hint);
const missing = (hint: string) => refusal('incomplete', '', hint);

function readSetting({ name, text }: SettingRow): string | number | boolean {
  const field = FIELDS[name];
  if (!text.trim()) throw missing('Give it a value.');
  if (isSwitch(field)) return text === 'true';
  if (!field.rule) return text;
  const { value, problem = `It must be ${describeRule(field.rule)}.` } = readTypedNumber(text, field.rule);
  if (value !== undefined && obeys(value, field.rule)) return value;
  throw bad(problem);
}

function readName(typed: string, earlier: ChangeTexts[]): string {
  const name = typed.trim();
  if (!name) throw missing('Give it a name.');
  if (name.length > MAX_NAME) throw bad(`A name has at most ${MAX_NAME} characters.`);
  if (earlier.some((other) => other.name.trim() === name)) throw bad('Give each a name of its own.');
  return name;
}

function readMix(shares: string[]): number[] | undefined {
  if (shares.length < 2 || !shares.some(Boolean)) return undefined;
  const mix = shares.map(parseShare);
  if (!mix.every((share) => share >= 0))
    throw bad('Give each path a share, such as 0.7 or 0, or none of them.');
  if (mix.every((share) => share === 0)) throw bad('Give at least one path a share above 0.');
  return mix;
}

export interface ReadChange {
  /** Of no use while there are `problems`. */
  change: Change;
  /** By field: a key of `ChangeTexts`, or "setting 0" and so on. */
  problems: Partial<Record<string, Problem>>;
}

/** It reads every field, so that each fault shows at its own. `earlier` are those above it in its list. */
export function readChange(
  kind: Kind,
  texts: ChangeTexts,
  earlier: ChangeTexts[],
  { external, trunkPaths, listed = {} }: Surroundings,
): ReadChange {
  const problems: ReadChange['problems'] = {};
  function at<T>(key: string, label: string, read: () => T): T | undefined {
    const { value, problem } = attempt(read);
    const which = texts.name.trim() ? `the ${kind} “${texts.name.trim()}”` : `${kind} ${earlier.length + 1}`;
    const fault = problem?.code === 'incomplete' ? 'is empty' : 'cannot be used';
    if (problem)
      problems[key] = { ...problem, message: `In ${which}: ${problem.message || `“${label}” ${fault}.`}` };
    return value;
  }
  const unlessBlank = <T>(text: string, read: (text: string) => T) =>
    text.trim() ? read(text.trim()) : undefined;
  const unlessNone = (paths: string[]) => (filled(paths).length > 0 ? filled(paths) : undefined);

  const name = at('name', 'Name', () => readName(texts.name, earlier)) ?? '';
  // An external trainer's stage has a length only where its command takes one.
  const readLength = () =>
    external && !texts.steps.trim() ? 0 : (readSetting({ name: 'steps', text: texts.steps }) as number);
  const steps = kind === 'stage' ? at('steps', 'Length', readLength) : undefined;
  const settings = texts.settings.map((row, index) => {
    const value = at(`setting ${index}`, FIELDS[row.name].label, () => {
      if (texts.settings.findIndex((other) => other.name === row.name) < index) throw bad('It is set twice.');
      const list = kind === 'recipe' && listed[row.name];
      if (list) throw bad(`“${list}” has several values, which take its place. Leave one there.`);
      return readSetting(row);
    });
    return [row.name, value] as const;
  });
  const change: Change = { name, steps, settings: Object.fromEntries(settings) };

  if (external)
    change.variables = at('variables', 'Its variables', () => unlessBlank(texts.variables, variablesOf));
  if (kind === 'recipe') return { change, problems };
  if (external) {
    change.command = at('command', 'Its command', () => {
      if (kind === 'stage' && !texts.command.trim())
        throw missing('With your own trainer, each stage has one.');
      return unlessBlank(texts.command, splitWords);
    });
    if (kind === 'decay') return { change, problems };
    change.loss = at('loss', 'Its loss', () => reading(texts.loss, 'Its loss'));
    change.finalCheckpoint = unlessBlank(texts.finalCheckpoint, String);
    return { change, problems };
  }
  const shares = pathsOf(texts, trunkPaths).map((path) => texts.shares[path]?.trim() ?? '');
  change.data = unlessNone(texts.data);
  change.mix = at('shares', 'Share', () => readMix(shares));
  change.field = unlessBlank(texts.field, String);
  change.encoding = unlessBlank(texts.encoding, String);
  if (kind === 'stage') change.valData = unlessNone(texts.valData);
  return { change, problems };
}
