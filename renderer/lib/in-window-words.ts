import { FIELDS, flagOf, SETTING_NAMES } from '../../core/train/settings.ts';

const LABELS = new Map([
  ...SETTING_NAMES.map((name) => [flagOf(name), FIELDS[name].label] as const),
  ...Object.entries({ '--field': 'Field', '--encoding': 'Encoding', '--out': 'Run folder' }),
]);

/** Messages name settings by their flags. The window names them as its form does. */
export function inWindowWords(message: string): string {
  return message
    .replace(/ \(--[a-z\d-]+\)/g, '')
    .replace(/(?<=^| )--[a-z\d-]+/g, (flag) => (LABELS.has(flag) ? `“${LABELS.get(flag)}”` : flag));
}
