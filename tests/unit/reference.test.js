/** The generated reference, and the help texts that it is made from. */
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { buildProgram } from '../../cli/main.ts';
import { REFERENCE_FILE, referencePage } from '../../scripts/reference.js';

const program = buildProgram();
const commandsUnder = (command) => [command, ...command.commands.flatMap(commandsUnder)];

test('docs/reference.md is what `npm run docs` writes', async () => {
  expect(fs.readFileSync(REFERENCE_FILE, 'utf8')).toBe(await referencePage(program));
});

test('every command and flag has a help text, which holds no placeholder', () => {
  const texts = commandsUnder(program).flatMap((command) => [
    [command.name(), command.description()],
    ...command.options.map(({ long, description }) => [`${command.name()} ${long}`, description]),
  ]);
  expect(texts.filter(([, text]) => !text || /\{(setting|terminal|window):/.test(text))).toEqual([]);
});
