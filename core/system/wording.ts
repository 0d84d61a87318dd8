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

/** One may hold another. */
export const PLACEHOLDER = /\{(setting|terminal|window):((?:[^{}]|\{[^{}]*\}){0,2000})\}/g;

/** The fields of results that hold the user's own text, which may look like a placeholder and is none. */
const USERS_TEXT =
  /^(name|data|folder|path|file|out|field|argv|variables|decay|trunk|excerpt|samples|completion|log|columns|rows|annotations|tags|user_note|place|names|search|tag|charts|logX|logY|sortBy|groupBy|unfolded)$/;

export const flagOf = (key: string): string =>
  '--' + key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

/** As files and JSON have it: `weight_decay`. */
export const keyOf = (name: string): string => flagOf(name).slice(2).replaceAll('-', '_');

/** The key of the first setting that the text names. */
export const firstSetting = (text: string): string | undefined => /\{setting:(\w+)/.exec(text)?.[1];

export function wordFor(
  host: 'terminal' | 'window',
  text: string,
  name: (key: string, value?: string) => string,
): string {
  return text.replace(PLACEHOLDER, (_, kind: string, content: string) => {
    if (kind !== 'setting') return kind === host ? wordFor(host, content, name) : '';
    const [key, value] = content.split(/=(.*)/s);
    return name(key, value);
  });
}

export const inTerminalWords = (text: string): string =>
  wordFor('terminal', text, (key, value) => (value ? `${flagOf(key)} ${value}` : flagOf(key)));

/** A copy of a result in which every text of Anneal's own has gone through `word`. */
export function wordResult<T>(result: T, word: (text: string) => string): T {
  if (typeof result === 'string') return word(result) as T;
  if (Array.isArray(result)) return result.map((item: unknown) => wordResult(item, word)) as T;
  if (!result || Object.getPrototypeOf(result) !== Object.prototype) return result;
  // Progress has a `text` of Anneal's own, beside its `fraction`. Any other `text` is the user's.
  const isUsers = (key: string) =>
    USERS_TEXT.test(key) || (key === 'text' && !('fraction' in Object(result)));
  return Object.fromEntries(
    Object.entries(result).map(([key, value]) => [key, isUsers(key) ? value : wordResult(value, word)]),
  ) as T;
}
