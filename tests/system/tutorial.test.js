/**
 * Runs every command of docs/tutorial.md in a shell, and compares the form of its output with what the page shows.
 *
 * To be quick, it trains on the example fables, with every length divided by 20: the budgets, the warmup, and the
 * lengths in a branch's name. With ANNEAL_TUTORIAL_TEXT set to a copy of tiny Shakespeare, it runs at full size.
 */
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { exampleText } from '../../core/data/example-text.ts';
import { tinyShakespeare } from '../../core/data/examples.ts';
import { parseNumbers } from '../../core/sweep/design/axes.ts';
import { ROOT, standIns, workspace } from '../support/anneal.js';
import { isSoak } from '../support/quick.js';
import { scratchFile } from '../support/scratch.js';
import { tutorialSteps } from '../support/tutorial.js';

const FULL_TEXT = process.env.ANNEAL_TUTORIAL_TEXT;
const DIVISOR = FULL_TEXT ? 1 : 20;
const LENGTHS = /(?<=--budgets |--warmup )\S+|(?<=_tok|_tok\d+_d)\d+/g;

const scaled = (command) =>
  command.replace(LENGTHS, (list) =>
    parseNumbers(list, 'a length')
      .map((each) => each / DIVISOR)
      .join(),
  );

/** The words alone: every number is #, and a prediction is neither too high nor too low. */
const formOf = (line) =>
  line
    .replace(/\d[\d,]*(\.\d+)?(e-?\d+)?([KMB]\b)?/g, '#')
    .replace(/too (high|low)/, 'off')
    .replace(/\s+/g, ' ')
    .trim();

/** Notes depend on the losses, so only those of a full run are the page's. */
const linesOf = (text) =>
  text
    .trim()
    .split('\n')
    .filter((line) => FULL_TEXT || !line.startsWith('note: '))
    .map(formOf);

/** A line of … on the page stands for any lines. */
function patternOf(shown) {
  const literal = (line) => line.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const lines = linesOf(shown).map((line) => (line === '…' ? '(.*\n)*' : `${literal(line)}\n`));
  return new RegExp(`^${lines.join('')}$`);
}

test.runIf(isSoak || FULL_TEXT)('the commands of the tutorial work, and print what it shows', async () => {
  const programs = standIns({
    anneal: 'exec "$TUTORIAL_NODE" "$TUTORIAL_ANNEAL" "$@"',
    curl: '[ "$1 $2 $4" = "-fsSL -o $TUTORIAL_URL" ] && cp "$TUTORIAL_TEXT" "$3"',
  });
  const { cwd, env, at } = workspace({
    PATH: programs + path.delimiter + process.env.PATH,
    TUTORIAL_NODE: process.execPath,
    TUTORIAL_ANNEAL: path.join(ROOT, 'bin/anneal.js'),
    TUTORIAL_URL: tinyShakespeare().url,
    TUTORIAL_TEXT: FULL_TEXT ? path.resolve(FULL_TEXT) : scratchFile('fables.txt', exampleText()),
  });
  fs.rmSync(at('text.txt'));

  for (const { command, output } of tutorialSteps()) {
    const script = `exec 2>&1\n${scaled(command)}`;
    const { stdout, code = 0 } = await promisify(execFile)('bash', ['-ec', script], { cwd, env }).catch(
      (error) => error,
    );
    expect(code, `${command}\n${stdout}`).toBe(0);
    const [, prompt, count] = /--prompt "(.*)" --max-tokens (\d+)/.exec(command) ?? [];
    // All that two samples have in common is the prompt and the length.
    if (prompt)
      for (const sample of [stdout, `${output}\n`])
        expect(sample).toMatch(new RegExp(`^${prompt}[^]{${count}}\n$`));
    else if (output) expect.soft(linesOf(stdout).join('\n') + '\n', command).toMatch(patternOf(output));
  }
  expect(fs.readdirSync(cwd)).toEqual(expect.arrayContaining(['figure.svg', 'model.anneal.zip']));
});
