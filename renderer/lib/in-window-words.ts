import { wordFor } from '../../core/system/wording.ts';
import { FIELDS, SETTING_NAMES } from '../../core/train/settings/settings.ts';

const LABELS = new Map<string, string>([
  ...SETTING_NAMES.map((name) => [name, FIELDS[name].label] as const),
  ...Object.entries({ field: 'Field', encoding: 'Encoding', out: 'Output folder' }),
  ...Object.entries({
    budgets: 'Budgets',
    settings: 'Model sizes',
    lrs: 'Learning rates',
    seeds: 'Seeds',
  }),
  ...Object.entries({
    decayOnly: 'Decays only',
    trunkOnly: 'Trunk only',
    where: 'Only rows where',
    on: 'Run on',
    wait: 'Wait for a GPU',
    gpu: 'GPU',
    name: 'Name',
    decimal: 'Decimal mark',
    bits: 'Bits a weight',
    dir: 'Folder',
    sync: 'Code to upload',
    noData: "Also servers without the lab's data",
    remoteData: 'Text on the server',
  }),
  ...Object.entries({
    paramsColumn: 'Parameters',
    tokensColumn: 'Tokens',
    lossColumn: 'Loss',
  }),
]);

export function inWindowWords(message: string): string {
  // A setting in brackets follows its own label.
  return wordFor('window', message.replace(/ \(\{setting:\w+\}\)/g, ''), (key, value) => {
    const label = LABELS.get(key) ?? key;
    return value ? `“${label}: ${value}”` : `“${label}”`;
  });
}
