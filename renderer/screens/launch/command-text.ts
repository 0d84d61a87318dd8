/** Converts between the command line that the user types, and a job's arguments. */
import { shellArguments, typedLineOf } from '../../../core/launch/spec/typed-line.ts';
import { splitWords } from '../../../core/sweep/external/shell-words.ts';
import { refusal } from '../../../core/system/errors.ts';
import { shellLine } from '../../../core/train/settings/command-line.ts';

const QUOTED = /\\[^]|'[^']*'|"(?:[^"\\]|\\[^])*"/g;
/** Words, of which a shell would expand none. */
const PLAIN = /^(?:[\p{L}\p{N}_@%+=:,./ -]|'[^']*'|"[^"\\$`]*")*$/u;
/** A first word that is an assignment, or that only a shell knows. */
const FOR_A_SHELL =
  /^(\w+\+?=|(\.|:|cd|command|eval|exec|exit|export|set|source|time|type|ulimit|umask|module|ml|conda|mamba|micromamba|spack)$)/;
/** Comments, here-documents and substitutions have rules of their own for quotes, which are left to bash. */
const OWN_QUOTING = /#|<<|\$['({]|`/;

/** A line of plain words needs no shell, and so reads best in the terminal's command. */
export function commandArguments(text: string): string[] {
  const line = text.trim();
  const words = PLAIN.test(line) ? splitWords(line) : null;
  if (words && !FOR_A_SHELL.test(words.at(0) ?? '')) return words;
  const [open] = (!OWN_QUOTING.test(line) && /['"]/.exec(line.replace(QUOTED, ''))) || [];
  if (!open) return shellArguments(line);
  throw refusal(
    'bad-command',
    `The command has a ${open} that is never closed.`,
    'Close it, or put a backslash before it.',
  );
}

export const commandText = (argv: string[]): string => typedLineOf(argv) ?? shellLine(argv);

/** The script's name, or else the program's. */
export function commandName(text: string): string {
  const words = text.split(/[\s;&|()<>'"]+/).filter((word) => word && !/^\w+=/.test(word));
  return (words.find((word) => /\.(py|sh|js)$/.test(word)) ?? words.at(0) ?? '').replace(/^.*\/|\.\w+$/g, '');
}
