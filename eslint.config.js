import js from '@eslint/js';
import svelte from 'eslint-plugin-svelte';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';
import importRules from './scripts/import-rules.js';

/** The folders of core/, from the bottom up. Each may import only from its own tier and those below. */
const TIERS = [
  ['system'],
  ['formats', 'rpc', 'charts'],
  ['preferences', 'report'],
  ['jobs'],
  ['nn', 'metrics'],
  ['data', 'optim', 'servers'],
  ['engines'],
  ['models'],
  ['hub', 'launch', 'infer'],
  ['train', 'scaling'],
  ['sweep', 'weights'],
  ['export', 'benchmarks'],
  ['workspace'],
  ['api'],
  ['processes'],
];

const HOSTS = { regex: '^(electron|svelte)($|/)|/(cli|electron|renderer)/', message: 'core/ knows no host.' };
const COMPUTING = {
  regex:
    '/core/(nn/|models/|export/(?!types\\.ts$)|optim/|engines/(?!interface/names\\.ts$|runtime/)|infer/(evaluate|sample|loaded-model|open)|train/(worker/|plan|resolve-settings)|scaling/(fit|groups|huber|resample)|sweep/(plan|next/)|processes/)',
  message: 'A host never computes: go through core/api.',
  allowTypeImports: true,
};

/** With the tiers, these keep architectures, optimizers and engines from knowing one another. */
const APART = [
  ['models', { regex: '/(optim|engines)/', message: 'An architecture knows no optimizer and no engine.' }],
  ['engines', { regex: '/optim/(?!optimizer\\.ts$)', message: 'An engine is handed its optimizer.' }],
];

const restrict = (files, ...patterns) => ({
  files,
  rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
});

function tierRule(folder) {
  const above = TIERS.slice(TIERS.findIndex((tier) => tier.includes(folder)) + 1).flat();
  return {
    regex: `^(\\.\\./)+(${above.join('|') || '$'})/`,
    message: 'Imports point down the tiers in eslint.config.js.',
  };
}

// Oxlint checks all other code, by .oxlintrc.json.
export default defineConfig(
  { ignores: ['dist', 'release', 'test-results', 'tests', 'scripts', 'bench', 'bin'] },
  typescript.configs.base,
  { files: ['**/*.ts'], ignores: ['**/*.svelte.ts'], processor: 'anneal/imports-only' },
  {
    files: ['**/*.svelte', '**/*.svelte.ts'],
    extends: [js.configs.recommended, typescript.configs.recommended, svelte.configs.recommended],
    languageOptions: { globals: globals.browser, parserOptions: { parser: typescript.parser } },
    rules: { eqeqeq: ['error', 'always', { null: 'ignore' }] },
  },

  ...TIERS.flat().map((folder) => restrict([`core/${folder}/**`], HOSTS, tierRule(folder))),
  ...APART.map(([folder, pattern]) => restrict([`core/${folder}/**`], HOSTS, tierRule(folder), pattern)),
  restrict(['cli/**', 'electron/**'], COMPUTING),
  restrict(['renderer/**'], COMPUTING, {
    regex: '^node:|/electron/',
    message: 'This code runs in the window.',
    allowTypeImports: true,
  }),
  { plugins: { anneal: importRules } },
  { files: ['core/**'], rules: { 'anneal/no-folder-cycle': 'error' } },
  { files: ['renderer/**'], rules: { 'anneal/no-node-in-window': 'error' } },
);
