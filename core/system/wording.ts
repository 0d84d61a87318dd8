/**
 * Messages name a setting by its key, and each host words it: the terminal as a flag, the window as a field's label.
 *
 *     {setting:minLr}        --min-lr         “Final rate”
 *     {setting:device=cpu}   --device cpu     “Device: cpu”
 *     {terminal:text}        text
 *     {window:text}                           text
 *
 * Logs and reports on disk are written in the terminal's words.
 */

const SETTING = /\{setting:(\w+)(?:=([^{}]*))?\}/g;
const ONE_HOST = /\{(terminal|window):([^{}]*)\}/g;

export const flagOf = (key: string): string =>
  '--' + key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

/** The key of the first setting that the text names. */
export const firstSetting = (text: string): string | undefined => [...text.matchAll(SETTING)].at(0)?.[1];

export function wordFor(
  host: 'terminal' | 'window',
  text: string,
  name: (key: string, value?: string) => string,
): string {
  return text
    .replace(SETTING, (_, key: string, value?: string) => name(key, value))
    .replace(ONE_HOST, (_, owner: string, words: string) => (owner === host ? words : ''));
}

export const inTerminalWords = (text: string): string =>
  wordFor('terminal', text, (key, value) => (value ? `${flagOf(key)} ${value}` : flagOf(key)));
