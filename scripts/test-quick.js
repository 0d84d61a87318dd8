/**
 * `npm run test:quick [-- COMMIT]`: lint, types and unit tests of what differs from COMMIT, which is HEAD unless it is
 * given. It builds and installs nothing but the packages.
 */
import fs from 'node:fs';
import path from 'node:path';
import { binOf, CAPTURED, ensurePackages, root, run, runBeside } from './steps.js';

const base = process.argv.at(2) ?? 'HEAD';
/** @param {string[]} args */
const git = (...args) => run('git', [...args, '-z'], CAPTURED).split('\0');
const changed = [...git('diff', '--name-only', base), ...git('ls-files', '--others', '--exclude-standard')];
/** @param {RegExp} pattern */
const touches = (pattern) => changed.some((file) => pattern.test(file));
/** @param {RegExp} pattern */
const existing = (pattern) =>
  changed.filter((file) => pattern.test(file) && fs.existsSync(path.join(root, file)));

ensurePackages();
/** @type {(name: string, args: string[], command?: string) => Promise<void>} */
const tool = (name, args, command) => runBeside(process.execPath, [binOf(name, command), ...args]);
/** @type {(name: string, flags: string[], files: string[]) => Promise<void> | undefined} */
const onFiles = (name, flags, files) => (files.length > 0 ? tool(name, [...flags, ...files]) : undefined);

/** @param {string} project */
const checkTypes = (project) => tool('@typescript/native', ['-p', project], 'tsc');

async function lintAndTypes() {
  await onFiles('oxfmt', ['--check', '--no-error-on-unmatched-pattern'], existing(/./));
  if (touches(/^(core|cli|scripts|bench)\/.*\.[jt]s$/)) await checkTypes('tsconfig.json');
  if (touches(/^electron\//))
    for (const project of ['electron', 'electron/preload']) await checkTypes(project);
  await onFiles('oxlint', ['--no-error-on-unmatched-pattern'], existing(/\.[jt]s$/));
  await onFiles('eslint', ['--no-warn-ignored'], existing(/\.(ts|svelte)$/));
}

async function windowAndUnits() {
  if (touches(/^renderer\//))
    await tool('svelte-check', ['--tsconfig', 'renderer/tsconfig.json', '--fail-on-warnings']);
  const flags = ['related', '--run', '--project', 'unit', '--passWithNoTests'];
  await onFiles('vitest', flags, existing(/^(core|cli|renderer|tests)\/.*\.[jt]s$/));
}

if (!touches(/./)) console.log(`Nothing differs from ${base}. Name an earlier commit to check more.`);
await Promise.all([lintAndTypes(), windowAndUnits()]);
