/** Words Anneal's messages for the window, which names a setting by the label of its field and never by its flag. */
import { flagOf, wordFor } from '../../../core/system/wording.ts';
import { FIELDS, SETTING_NAMES, type SettingName } from '../../../core/train/settings/settings.ts';

/** What the field or button for each setting is called. Where screens differ, the most usual label comes first. */
const LABELS: Record<string, string | string[]> = {
  ...Object.fromEntries(SETTING_NAMES.map((name) => [name, FIELDS[name].label])),
  // Runs
  data: 'Text',
  valData: ['Validation text', 'Validation text on the server'],
  mix: 'Share',
  field: 'Field',
  encoding: 'Encoding',
  name: 'Name',
  out: ['Output folder', 'Save as'],
  initFrom: 'Continue',
  resume: 'Resume',
  // Sampling
  prompt: 'Prompt',
  maxTokens: 'Max tokens',
  temperature: 'Temperature',
  topK: 'Top-k',
  tasks: 'Tasks',
  // Fetching
  maxSize: 'Size limit',
  subset: 'Subset',
  // Sweeps and fits
  budgets: 'Budgets',
  settings: 'Model sizes',
  lr: ['Learning rate', 'Learning rates'],
  lrs: 'Learning rates',
  seeds: 'Seeds',
  vary: 'Varied settings',
  branchFrom: 'Branch from',
  decayOnly: 'Decays only',
  trunkOnly: 'Trunk only',
  paramsColumn: 'Parameters',
  tokensColumn: 'Tokens',
  lossColumn: 'Loss',
  where: 'Only rows where',
  by: 'Compare by',
  control: 'Control',
  compute: ['Compute budget', 'Compute for the next run'],
  // Servers
  on: 'Run on',
  server: 'Run on',
  gpu: 'GPU',
  gpus: ['Number of GPUs', 'GPUs for each job'],
  nodes: 'Nodes',
  logs: 'Log folder',
  wait: 'Wait for a GPU if none is free',
  noData: "Also servers without the lab's data",
  remoteData: 'Text on the server',
  upload: 'Copy and launch',
  dir: ['Folder on the server', 'Folder'],
  sync: 'Code to upload',
  // Settings
  forgetMissing: 'Forget missing runs',
  // Weights and benchmarks
  bits: 'Bits/weight',
  table: 'Table',
  decimal: 'Decimal mark',
};

export const labelsOf = (key: string): string[] => (Object.hasOwn(LABELS, key) ? [LABELS[key]].flat() : []);
export const LABELLED_KEYS = Object.keys(LABELS);

/** The labels of the fields that are on the screen. Each `Field` keeps its own entry. */
export const shownLabels = new Set<{ label: string }>();

function quoteSetting(key: string, value?: string): string {
  const labels = labelsOf(key);
  const shown = labels.find((each) => [...shownLabels].some(({ label }) => label === each));
  const label = shown ?? labels.at(0) ?? flagOf(key).slice(2).replaceAll('-', ' ');
  return value ? `“${label}: ${value}”` : `“${label}”`;
}

export function inWindowWords(message: string): string {
  // A setting in brackets follows its own label.
  return wordFor('window', message.replace(/ \(\{setting:\w+\}\)/g, ''), quoteSetting);
}

/** Quoted text, which is the user's or a whole command; or a flag, with the word after it. */
const QUOTED_OR_FLAG =
  /"[^"\n]*"|`[^`\n]*`|(?<![^\s(])--([a-z][a-z\d-]*)(?![^\s.,;:)]|\.\S)(?: ([a-z\d]+)\b)?/g;

/** For a hint or a note that may come from a file: logs, summaries and earlier versions' records hold flags. */
export function storedInWindowWords(text: string): string {
  const withPlaceholders = text.replace(QUOTED_OR_FLAG, (found, flag?: string, next?: string) => {
    const key = LABELLED_KEYS.find((each) => flagOf(each) === `--${flag}`);
    if (!key) return found;
    const choices: readonly unknown[] = FIELDS[key as SettingName]?.choices ?? ['auto'];
    return choices.includes(next) ? `{setting:${key}=${next}}` : `{setting:${key}}${next ? ` ${next}` : ''}`;
  });
  return inWindowWords(withPlaceholders);
}
