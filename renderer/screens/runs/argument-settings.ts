/** Reads a command's settings from its arguments: `--flag value`, `--flag=value`, `--switch` and `key=value`. */
import type { Setting } from '../../../core/metrics/readers/reader.ts';
import { splitWords } from '../../../core/sweep/external/shell-words.ts';

const NUMBER = /^[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
const FLAG = /^--(\w[\w./-]*)(?:=(.*))?$/s;
/** Hydra adds a key with one or two plus signs. */
const PAIR = /^\+{0,2}([a-z_][\w./-]*)=(.*)$/is;
const QUOTED_OR_OPERATOR = /\\[^]|'[^']*'|"(?:[^"\\]|\\[^])*"|(\s\d?[<>]+|[<>|&;\n]+)/g;

/** So that `3e-4` and `0.0003` are one value. Digits that a number would lose stay text. */
export function typedValue(text: string): Setting {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  const isNumber = NUMBER.test(text) && (!/^[-+]?\d+$/.test(text) || Number.isSafeInteger(Number(text)));
  return isNumber && Number.isFinite(Number(text)) ? Number(text) : text;
}

/** Those of the line itself, if the command is `bash -c LINE`. A lone `--` stands for each of the shell's operators. */
function wordsOf(argv: string[]): string[] {
  const [shell = '', flag = '', ...rest] = argv;
  const line = rest.find((word) => word !== '--');
  if (!/(^|\/)(ba|z)?sh$/.test(shell) || !/^-[a-z]*c$/.test(flag) || line === undefined) return argv;
  try {
    return splitWords(
      line.replace(QUOTED_OR_OPERATOR, (all, operator?: string) => (operator ? ' -- ' : all)),
    );
  } catch {
    return [];
  }
}

/** Names get underscores, as argparse gives them, and so meet the hyperparameters that the script logs. */
export function argumentSettings(argv: string[]): Map<string, Setting> {
  const words = wordsOf(argv);
  const settings = new Map<string, Setting>();
  // In `torchrun --standalone train.py`, the script is no value.
  const script = words.findIndex((word) => word === '-m' || word.endsWith('.py'));
  const isValue = (at: number) =>
    at < words.length && at !== script && (!words[at].startsWith('-') || NUMBER.test(words[at]));
  for (let at = 0; at < words.length; at++) {
    const match = FLAG.exec(words[at]) ?? PAIR.exec(words[at]);
    if (!match) continue;
    let value = match.at(2);
    if (value === undefined && isValue(at + 1) && !PAIR.test(words[at + 1])) {
      value = words[++at];
      // As in `--betas 0.9 0.95`.
      while (NUMBER.test(words[at]) && NUMBER.test(words[at + 1] ?? '')) value += ` ${words[++at]}`;
    }
    settings.set(match[1].replaceAll('-', '_'), value === undefined || typedValue(value));
  }
  return settings;
}
