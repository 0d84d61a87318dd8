/** How commands talk to the terminal. Results go to standard output, and everything else to standard error. */
import { createInterface } from 'node:readline/promises';
import { Command, InvalidArgumentError } from 'commander';
import { readTypedNumber } from '../core/formats/typed-number.ts';
import { refusal, type Problem } from '../core/system/errors.ts';
import type { Progress } from '../core/system/progress.ts';
import { inTerminalWords, PLACEHOLDER, wordResult } from '../core/system/wording.ts';

export interface JsonOption {
  json?: boolean;
}

/** Control characters in a file's or a run's name must not reach the terminal as commands. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '\ufffd');
}

let statusShown = false;

/** A line that is rewritten in place. It is shown only on a terminal, so logs stay clean. */
export function showStatus(text: string): void {
  if (!process.stderr.isTTY || (!text && !statusShown)) return;
  process.stderr.write(
    `\r\x1b[K${printable(inTerminalWords(text)).slice(0, (process.stderr.columns || 80) - 1)}`,
  );
  statusShown = text !== '';
}

export function progressBar(fraction: number): string {
  const filled = Math.round(20 * Math.min(1, fraction));
  return `${'█'.repeat(filled)}${'░'.repeat(20 - filled)} ${Math.floor(100 * fraction)} %`;
}

export function showProgress({ text, fraction }: Progress): void {
  showStatus(fraction === null ? text : `${progressBar(fraction)} | ${text}`);
}

/** As `showProgress`, but where a line cannot be rewritten in place, each step gets one. */
export function stepReporter(): (progress: Progress) => void {
  let told = '';
  return (progress) => {
    if (process.stderr.isTTY) showProgress(progress);
    else if (progress.text !== told) say((told = progress.text));
  };
}

export function say(text: string): void {
  showStatus('');
  process.stderr.write(printable(inTerminalWords(text)).replace(/\n?$/, '\n'));
}

export function sayProblem({ message, hint }: Pick<Problem, 'message' | 'hint'>): void {
  say(`error: ${message}${hint ? `\n${hint}` : ''}`);
}

export function sayNotes(notes: string[]): void {
  for (const note of notes) say(`note: ${note}`);
}

export function problemJson(problem: Omit<Problem, 'refused'> | null | undefined) {
  if (!problem) return null;
  const { code, message, hint, setting } = problem;
  return { code, message, hint, setting };
}

let resultPrinted = false;

export function printResult({ json }: JsonOption, value: unknown, text: () => string): void {
  showStatus('');
  resultPrinted = true;
  let cached: string | undefined;
  const worded = () => (cached ??= JSON.stringify(wordResult(value, inTerminalWords), null, 2));
  // What still looks like a placeholder in the worded value is the user's own text.
  const word = (found: string) =>
    worded()?.includes(JSON.stringify(found).slice(1, -1)) ? found : inTerminalWords(found);
  const output = json ? worded() : printable(text()).replace(PLACEHOLDER, word);
  if (output) process.stdout.write(output + '\n');
}

/** With --json, standard output is one JSON value even when the command fails. */
export function printFailure(json: boolean, problem: Omit<Problem, 'refused'>): void {
  if (json && !resultPrinted) printResult({ json }, { error: problemJson(problem) }, () => '');
}

/** The format that the ending of an `--out` names. */
export function formatOf<Format extends string>(out: string, formats: readonly Format[]): Format {
  const format = formats.find((each) => out.toLowerCase().endsWith(`.${each}`));
  if (format) return format;
  const endings = formats.map((each) => `.${each}`);
  const hint = `End it in ${endings.slice(0, -1).join(', ')} or ${endings.at(-1)}.`;
  throw refusal('bad-export', `${out} does not say what to write.`, hint);
}

export function table(rows: string[][]): string {
  const widths = rows[0].map((_, column) =>
    rows.reduce((most, row) => Math.max(most, row[column].length), 0),
  );
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column]))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

/** False where there is nobody to ask. */
export async function confirm(question: string): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  try {
    return /^y/i.test(await prompt.question(`${inTerminalWords(question)} [y/N] `));
  } finally {
    prompt.close();
  }
}

export async function confirmDeletion(what: string): Promise<void> {
  if (await confirm(printable(`Delete ${what} for good?`))) return;
  throw refusal('not-confirmed', 'Nothing was deleted.', 'Answer y, or add --yes.');
}

function readNumber(text: string, whole: boolean): number {
  // A script may write a number in any way that JavaScript reads, and 1.000 is then one.
  const literal = Number(text.replace(/(?<=\d)_(?=\d)/g, ''));
  if (text.trim() !== '' && Number.isFinite(literal)) return literal;
  const { value, problem } = readTypedNumber(text, { whole });
  if (value === undefined)
    throw new InvalidArgumentError((/\d/.test(text) && problem) || 'It must be a number.');
  return value;
}

/** For a flag's value. It takes 0.8, 0,8, 3e-4 and 2k. */
export const parseNumber = (text: string): number => readNumber(text, false);
parseNumber.allowed = 'a number';

/** For a count or an index, in which 1,000 is a thousand and 0,1 is a mistake. */
export const parseWholeNumber = (text: string): number => readNumber(text, true);
parseWholeNumber.allowed = 'a whole number';

export function subcommand(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .option('--json', 'Print the result as one JSON value.');
}
