/** Splits a command line into arguments by a POSIX shell's quoting, and joins them again. Nothing is expanded. */
import { refusal } from '../../system/errors.ts';
import { shellQuote } from '../../train/settings/command-line.ts';

const WORD = /(?:[^\s'"\\]|\\[^]|'[^']*'|"(?:[^"\\]|\\[^])*")+|(\S)/g;
const QUOTED = /\\([^])|'([^']*)'|"((?:[^"\\]|\\[^])*)"/g;
const OPERATOR = /^(\|\|?|&&?|;|[\d&]?[<>].*)$/;
/** Such as C:\code\train.py or --config=.\a.yaml, whose backslashes escape nothing. */
const WINDOWS_PATH = /^([\w.-]+=)?([A-Za-z]:|\.\.?)\\[^\s'"]+$/;

export function splitWords(line: string): string[] {
  return [...line.matchAll(WORD)].flatMap(([word, stray]) => {
    if (stray) {
      const hint = 'Close it, or put a backslash before it.';
      throw refusal('bad-command', `The command has a ${stray} that is never closed.`, hint);
    }
    if (OPERATOR.test(word)) {
      throw refusal(
        'bad-command',
        `The command has "${word}", and no shell runs it.`,
        'Put the pipeline into a script and call that, or quote it if it is an argument. The output is logged anyway.',
      );
    }
    if (WINDOWS_PATH.test(word)) return word;
    // A backslash at the end of a line joins it to the next.
    if (/^(\\\n)+$/.test(word)) return [];
    return word.replace(QUOTED, (_, escaped?: string, single?: string, double?: string) =>
      escaped === '\n' ? '' : (escaped ?? single ?? (double as string).replace(/\\(["\\$`])/g, '$1')),
    );
  });
}

/** The inverse. Placeholders are left bare, to be easy to read. */
export function joinWords(words: string[]): string {
  return words.map((word) => (/^[\w@%+=:,./{}~*-]+$/.test(word) ? word : shellQuote(word))).join(' ');
}
