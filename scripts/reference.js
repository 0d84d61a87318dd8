/** Writes the text of docs/reference.md from the commands' own definitions. */
import path from 'node:path';
import { format } from 'oxfmt';
import { root } from './steps.js';

/** @typedef {import('commander').Command} Command */
/** @typedef {import('commander').Option | import('commander').Argument} Parameter */

export const REFERENCE_FILE = path.join(root, 'docs', 'reference.md');

const INTRODUCTION = `# Reference

This page lists every command, with its arguments and flags. \`anneal COMMAND --help\` prints the same text.
[The command line](command-line.md) explains what all commands share: how numbers are written, the JSON that they print,
their exit status, and the environment variables.

\`npm run docs\` generates this page from the commands in \`cli/\` and from the table of settings in
\`core/train/settings/settings.ts\`. Change those, not the page.`;

/** Where a flag's parser does not say what is `allowed`, the name of its value does. Any other value is free text. */
const KINDS = {
  n: 'a number',
  flops: 'a number',
  file: 'a file',
  folder: 'a folder',
  path: 'a file or a folder',
  paths: 'a file or a folder',
  checkpoint: '[a checkpoint](command-line.md#naming-jobs-and-models)',
  list: 'a list, with commas',
};

/** Flags become code, and nothing else is taken for Markdown. @param {string} text */
function markdown(text) {
  return text
    .replace(/`[^`]*`|(?<![\w-])--(?:[a-z][a-z\d-]*)?(?![\w-])|[*_<[\\]/g, (found) =>
      found.startsWith('--') ? `\`${found}\`` : found.length === 1 ? `\\${found}` : found,
    )
    .replaceAll('|', '\\|')
    .replace(/\s*\n\s*/g, ' ');
}

/** @param {Parameter} parameter */
function allowedValues(parameter) {
  if ('isBoolean' in parameter && (parameter.isBoolean() || parameter.negate)) return 'takes no value';
  const valueName = 'flags' in parameter ? /[<[](\w+)/.exec(parameter.flags)?.[1] : parameter.name();
  const one =
    parameter.argChoices?.map((choice) => `\`${choice}\``).join(', ') ??
    Object(parameter.parseArg).allowed ??
    KINDS[/** @type {keyof typeof KINDS} */ (valueName)] ??
    'text';
  return parameter.variadic ? `one or more: ${one}` : one;
}

/** A help text may end in its default, which gets a column of its own. @param {Parameter} parameter */
function row(parameter) {
  const isFlag = 'flags' in parameter;
  const usage = isFlag ? parameter.flags : `<${parameter.name()}${parameter.variadic ? '...' : ''}>`;
  const [meaning, stated] = parameter.description.split(/\s*\bDefault: (.*?)\.?$/s);
  const isRequired = isFlag ? parameter.mandatory : parameter.required;
  const standard = isRequired ? 'required' : (stated ?? String(parameter.defaultValue ?? ''));
  return `| ${markdown(`\`${usage}\``)} | ${markdown(meaning)} | ${markdown(standard)} | ${allowedValues(parameter)} |`;
}

/** @param {Command} command @returns {string} */
const fullName = (command) => (command.parent ? `${fullName(command.parent)} ` : '') + command.name();

/** @param {Command} command @returns {string[]} the paragraphs for the command, and for those under it */
function sections(command) {
  const name = fullName(command);
  const parameters = [
    ...command.registeredArguments.filter(({ description }) => description),
    ...command.options.filter(({ hidden }) => !hidden),
  ];
  const header = ['| Flag or argument | Meaning | Default | Allowed values |', '| - | - | - | - |'];
  const contents = command.commands.map(
    (each) =>
      `- [${fullName(each)}](#${fullName(each).replaceAll(' ', '-')}): ${markdown(each.description())}`,
  );
  return [
    `## ${name}`,
    markdown(command.description()),
    `\`\`\`\n${name} ${command.usage()}\n\`\`\``,
    parameters.length > 0 ? [...header, ...parameters.map(row)].join('\n') : '',
    contents.join('\n'),
    ...command.commands.flatMap(sections),
  ];
}

/** @param {Command} program */
export async function referencePage(program) {
  const page = [INTRODUCTION, ...sections(program)].filter(Boolean).join('\n\n');
  return (await format(REFERENCE_FILE, page)).code;
}
