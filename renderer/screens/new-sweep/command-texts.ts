/** Turns an external trainer into the texts of the form's fields, and back. */
import { readTypedNumber } from '../../../core/formats/typed-number.ts';
import { parseSize, sizeText } from '../../../core/sweep/design/axes.ts';
import { joinWords, splitWords } from '../../../core/sweep/external/shell-words.ts';
import type { CommandTrainer, MetricSource, Take } from '../../../core/sweep/external/trainer.ts';
import { refusal } from '../../../core/system/errors.ts';

export interface SourceTexts {
  how: '' | 'series' | 'pattern' | 'csv' | 'number';
  text: string;
  column: string;
  take: Take;
}

export type NamedSource = SourceTexts & { name: string };

export type CommandTexts = Record<'loss' | 'params' | 'tokens', SourceTexts> &
  Record<'valBySource' | 'scores', NamedSource[]> &
  Record<
    | 'dir'
    | 'decay'
    | 'checkpoint'
    | 'trunk'
    | 'trunkResume'
    | 'finalCheckpoint'
    | 'variables'
    | 'logs'
    | 'trunkLogs',
    string
  >;

export function sourceTexts(source: CommandTrainer['params'] | CommandTrainer['tokens']): SourceTexts {
  const stated = (text: string): SourceTexts => ({ how: 'number', text, column: '', take: 'last' });
  if (source === undefined) return { how: '', text: '', column: '', take: 'last' };
  if (typeof source === 'number') return stated(String(source));
  if ('perUnit' in source) return stated(String(source.perUnit));
  if ('bySetting' in source)
    return stated(
      Object.entries(source.bySetting)
        .map((pair) => pair.join('='))
        .join(', '),
    );
  const { take = 'last' } = source;
  if ('series' in source) return { how: 'series', text: source.series, column: '', take };
  return 'csv' in source
    ? { how: 'csv', text: source.csv, column: source.column, take }
    : { how: 'pattern', text: source.pattern, column: '', take };
}

export const variablesText = (variables: Record<string, string> = {}): string =>
  Object.entries(variables)
    .map((pair) => pair.join('='))
    .join('\n');

const namedTexts = (sources: Record<string, MetricSource> = {}): NamedSource[] =>
  Object.entries(sources).map(([name, source]) => ({ name, ...sourceTexts(source) }));

export function commandTexts(trainer: Partial<CommandTrainer>): CommandTexts {
  const {
    dir = '',
    decay = [],
    trunk = [],
    trunkResume = [],
    checkpoint = '',
    finalCheckpoint = '',
    variables = {},
    logs = '',
    trunkLogs = '',
  } = trainer;
  return {
    ...{ dir, checkpoint, finalCheckpoint, logs, trunkLogs },
    ...{ decay: joinWords(decay), trunk: joinWords(trunk), trunkResume: joinWords(trunkResume) },
    variables: variablesText(variables),
    ...{
      loss: sourceTexts(trainer.loss),
      params: sourceTexts(trainer.params),
      tokens: sourceTexts(trainer.tokens),
      valBySource: namedTexts(trainer.valBySource),
      scores: namedTexts(trainer.scores),
    },
  };
}

function required(text: string, label: string): string {
  if (text.trim()) return text.trim();
  throw refusal('incomplete', `“${label}” is empty.`, 'Fill it in.');
}

function count(text: string, label: string, whole = false): number {
  const { value = 0, problem = 'Type a number above 0, such as 812000 or 812k.' } = readTypedNumber(text, {
    whole,
  });
  if (value > 0) return value;
  throw refusal('bad-setting', `"${text}" in “${label}” cannot be used.`, problem);
}

/** Of GPUs or nodes. */
export function wholeCount(text: string, label: string): number {
  const { value = 0 } = readTypedNumber(text, { whole: true });
  if (value > 0) return value;
  throw refusal('bad-setting', `"${text}" in “${label}” cannot be used.`, 'Type a whole number, such as 2.');
}

export function reading({ how, text, column, take }: SourceTexts, label: string): MetricSource | undefined {
  const taken = take === 'last' ? {} : { take };
  if (how === 'series') return { series: required(text, `${label}: series`), ...taken };
  if (how === 'csv')
    return { csv: required(text, `${label}: file`), column: required(column, `${label}: column`), ...taken };
  return how === 'pattern' ? { pattern: required(text, `${label}: pattern`), ...taken } : undefined;
}

/** The choices of `how` that read a number, and of `take`. */
export const READ_FROM: [string, string][] = [
  ['series', 'A series that it logs'],
  ['pattern', 'A pattern in the log'],
  ['csv', 'A column of a CSV'],
];
export const TAKEN: [Take, string][] = [
  ['last', 'The last'],
  ['lowest', 'The lowest'],
  ['highest', 'The highest'],
];

function namedReadings(rows: NamedSource[], noun: string): Record<string, MetricSource> | undefined {
  const entries = rows.map((row, at) => {
    const label = `${noun} ${at + 1}`;
    const name = required(row.name, label);
    if (rows.findIndex((other) => other.name.trim() === name) < at)
      throw refusal('bad-setting', `“${label}” has the name of another.`, 'Give each a name of its own.');
    return [name, reading(row, label) as MetricSource] as const;
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** One count, or one for each model size, as in "128-4-4=812k, 256-4-4=3,200,000". */
export function statedParameters(text: string): CommandTrainer['params'] {
  if (!text.includes('=')) return count(required(text, 'Parameters: number'), 'Parameters', true);
  const pairs = text
    .trim()
    .replace(/[,;]$/, '')
    .split(/[\s,;]+(?=[^\s,;=]+\s*=)/)
    .map((pair) => pair.split('='));
  return {
    bySetting: Object.fromEntries(
      pairs.map(([size, value = '']) => [sizeText(parseSize(size)), count(value, 'Parameters', true)]),
    ),
  };
}

export const statedTokens = (text: string): CommandTrainer['tokens'] => ({
  perUnit: count(required(text, 'Tokens: number'), 'Tokens'),
});

export function variablesOf(text: string): Record<string, string> {
  const lines = text.split('\n').filter((line) => line.trim());
  return Object.fromEntries(
    lines.map((line) => {
      const [, name, value] = /^\s*([A-Za-z_]\w*)\s*=(.*)$/.exec(line) ?? [];
      if (!name)
        throw refusal(
          'bad-template',
          `"${line}" is not a variable.`,
          'Write each on a line of its own, as name=value.',
        );
      return [name, value.trim()];
    }),
  );
}

export function trainerFrom(texts: CommandTexts): CommandTrainer {
  const optional = (line: string) => (line.trim() ? splitWords(line) : undefined);
  const { params, tokens } = texts;
  const dir = required(texts.dir, 'Folder');
  if (!/^([/~\\]|[A-Za-z]:)/.test(dir))
    throw refusal('bad-setting', '“Folder” is not a full path.', 'Start it with / or ~.');
  return {
    dir,
    decay: splitWords(required(texts.decay, 'Decay command')),
    checkpoint: required(texts.checkpoint, 'Branch checkpoints'),
    variables: variablesOf(texts.variables),
    trunk: optional(texts.trunk),
    trunkResume: optional(texts.trunkResume),
    finalCheckpoint: texts.finalCheckpoint.trim() || undefined,
    logs: texts.logs.trim() || undefined,
    trunkLogs: texts.trunkLogs.trim() || undefined,
    loss: reading(texts.loss, 'Final loss'),
    valBySource: namedReadings(texts.valBySource, 'Source'),
    scores: namedReadings(texts.scores, 'Score'),
    params: params.how === 'number' ? statedParameters(params.text) : reading(params, 'Parameters'),
    tokens: tokens.how === 'number' ? statedTokens(tokens.text) : reading(tokens, 'Tokens'),
  };
}
