import { FIELDS, flagOf, SETTING_NAMES } from '../../core/train/settings.ts';

const LABELS = new Map([
  ...SETTING_NAMES.map((name) => [flagOf(name), FIELDS[name].label] as const),
  ...Object.entries({ '--field': 'Field', '--encoding': 'Encoding', '--out': 'Output folder' }),
  ...Object.entries({
    '--budgets': 'Budgets',
    '--settings': 'Model sizes',
    '--lrs': 'Learning rates',
    '--seeds': 'Seeds',
  }),
  ...Object.entries({
    '--decay-only': 'Decays only',
    '--trunk-only': 'Trunk only',
    '--where': 'Only rows where',
    '--on': 'Run on',
    '--wait': 'Wait for a GPU',
    '--gpu': 'GPU',
    '--name': 'Name',
    '--decimal': 'Decimal mark',
    '--bits': 'Bits a weight',
    '--dir': 'Folder',
    '--sync': 'Code to upload',
    '--no-data': "Also servers without the lab's data",
    '--remote-data': 'Text on the server',
  }),
  ...Object.entries({
    '--params-column': 'Parameters',
    '--tokens-column': 'Tokens',
    '--loss-column': 'Loss',
  }),
]);

/** Messages name settings by their flags. The window names them as its form does. */
export function inWindowWords(message: string): string {
  return message
    .replace(/ \(--[a-z\d-]+\)/g, '')
    .replace(/(?<=^| )--[a-z\d-]+/g, (flag) => (LABELS.has(flag) ? `“${LABELS.get(flag)}”` : flag));
}
