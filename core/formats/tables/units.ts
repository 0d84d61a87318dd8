/** Units of measurement, as they stand in cells ("35 ms", "2B tokens") and in the names of columns ("params_M"). */
import { toAsciiDigits, isMissingValue } from '../numbers.ts';

export interface Unit {
  /** As it was written. */
  text: string;
  /** Units of one dimension can be converted into each other. */
  dimension: string;
  factor: number;
}

/** No unit is looked for in a longer name. */
export const MAX_NAME = 100;

const PREFIXES: Partial<Record<string, number>> = { k: 1, m: 2, g: 3, t: 4, p: 5, e: 6, z: 7 };
const prefixed = (prefix = '', base = 1000) => base ** (PREFIXES[prefix.charAt(0).toLowerCase()] ?? 0);

/** A factor of 0 stands for that of the prefix in the pattern's first group. */
const UNITS: [spelling: RegExp, dimension: string, factor: number][] = [
  [/^(?:ns|nsec|nanoseconds?)$/, 'time', 1e-9],
  [/^(?:[uµμ]s|usec|microseconds?)$/, 'time', 1e-6],
  [/^(?:ms|msecs?|millis|milliseconds?)$/, 'time', 1e-3],
  [/^(?:s|secs?|seconds?)$/, 'time', 1],
  [/^(?:mins?|minutes?)$/, 'time', 60],
  [/^(?:h|hrs?|hours?)$/, 'time', 3600],
  [/^(?:([kmgt]i?)b|bytes?|B)$/i, 'bytes', 0],
  [/^mW$/, 'power', 1e-3],
  [/^(?:(k)?w|watts?)$/i, 'power', 0],
  [/^(k)?J$/, 'energy', 0],
  [/^([kmg])?hz$/i, 'frequency', 0],
  [/^(?:%|pct|percent)$/, 'percent', 1],
  [/^[°º] ?C$/, 'temperature', 1],
  [/^([kmgtpez])?flops?$/i, 'flops', 0],
  [/^(?:toks?|tokens?)$/i, 'tokens', 1],
  [/^(?:tps)$/i, 'tokens/time', 1],
  [/^(?:[qr]ps)$/i, 'req/time', 1],
  [/^fps$/i, 'frame/time', 1],
];

export function parseUnit(text: string): Unit | null {
  const [over, under, surplus] = text.split(/ ?\/ ?| per /);
  if (under !== undefined) {
    // What is counted, such as the images of "img/s", is a dimension of its own.
    const [top, bottom] = [over === 't' ? 'tok' : over, under].map(
      (part) => parseUnit(part) ?? { text: '', dimension: part.toLowerCase().replace(/s$/, ''), factor: 1 },
    );
    const isRate = surplus === undefined && (top.text || bottom.text) && /^\p{L}+$/u.test(over + under);
    const dimension = `${top.dimension}/${bottom.dimension}`;
    return isRate ? { text, dimension, factor: top.factor / bottom.factor } : null;
  }
  for (const [spelling, dimension, factor] of UNITS) {
    const [match, prefix] = spelling.exec(text) ?? [];
    if (match)
      return { text, dimension, factor: factor || prefixed(prefix, prefix?.length === 2 ? 1024 : 1000) };
  }
  return null;
}

/** The units that a column's name may give, the likeliest first: "tok_s" may be a rate or a time. */
export function unitsInName(name: string): Unit[] {
  if (name.length > MAX_NAME) return [];
  const bracketed = parseUnit(/[([]\s*(?:in )?([^()[\]]+?)\s*[)\]]$/.exec(name)?.[1] ?? '');
  if (bracketed) return [bracketed];
  const words = name
    .replace(/(?<=[a-z]{2})(?=[A-Z])/g, ' ')
    .toLowerCase()
    .split(/[_ ./()[\]-]+(?:per[_ ])?/);
  // In latency_min, "min" is a minimum, and a letter in the middle of a name can be anything.
  const isUnit = (word: string, at: number) =>
    !/^(min|b)$/.test(word) && (word.length > 1 || at === words.length - 1);
  const spellings = words.flatMap((word, at) =>
    at === 0 && words.length > 1
      ? []
      : [...(at > 0 ? [`${words[at - 1]}/${word}`] : []), ...(isUnit(word, at) ? [word] : [])],
  );
  return spellings.flatMap((spelling) => parseUnit(spelling) ?? []).reverse();
}

const QUANTITY =
  /^([+−-]?(?:\d+(?:[.,\s_'’]\d+)*\.?|\.\d+)(?:e[+-]?\d+)?)\s*((?![eE][+-]?\d)[\p{L}%°×*±].{0,29})?$/iu;

/** The number at the start of a cell, as it is written, and what follows it. */
export function splitQuantity(cell: string): [number: string, suffix: string] | null {
  const match = cell.length > 60 ? null : QUANTITY.exec(toAsciiDigits(cell));
  return match && [match[1].replace('−', '-'), match[2] ?? ''];
}

const MAGNITUDES: [RegExp, number][] = [
  [/^(?:k|thousands?)$/, 1e3],
  [/^(?:m|mm|mn|mio|mil|millions?)$/, 1e6],
  [/^(?:b|g|bn|bil|billions?)$/, 1e9],
  [/^(?:t|tn|trillions?)$/, 1e12],
  [/^(?:pf|pflops?|petaflops?)(?:\/s)?[ _-]?days?$/, 8.64e19],
];

/** The factor that "M", "billions", "×10^9" or "PFLOPs" stands for. */
export function magnitudeOf(text: string): number | undefined {
  const plain = text
    .replace(/10(?=[⁰¹²³⁴-⁹])/, '10^')
    .normalize('NFKC')
    .toLowerCase();
  const power = /^[x×*]? ?(?:1?e\+?|10\^)(\d+)$/.exec(plain)?.[1];
  const flops = /^(?:([kmgtpez])|(giga|tera|peta|exa|zetta))flops?$/.exec(plain);
  if (power) return Number(`1e${power}`);
  return flops ? prefixed(flops[1] ?? flops[2]) : MAGNITUDES.find(([spelling]) => spelling.test(plain))?.[1];
}

/** What a count is of. It adds nothing to the number. */
const COUNTED = /\s*\b(?:of )?(?:tok(?:en)?s?|param(?:eter)?s?|flops?|nats?(?:\/token)?)$/i;

/** The factor that follows a count, as in "2B tokens": 1 for a mere noun, and undefined for anything else. */
export function factorOfSuffix(suffix: string): number | undefined {
  const rest = suffix.replace(COUNTED, '');
  return rest === '' ? 1 : magnitudeOf(rest);
}

const SCALED_NAMES = [
  /^(?<bare>.*?)\s*[([]\s*(?:in )?(?<scale>[^()[\]]+?)\s*[)\]]$/,
  /^(?<bare>.+?)[_ ,/-]+(?:in[_ ])?(?<scale>p\w*(?:\/s)?[ _-]days?|[^_ ,/-]+)$/i,
  /^(?<bare>.*[a-z])(?<scale>[KMBGT])$/,
  /^(?<scale>[KMBGT]|[a-z]+(?:ion|and)s?)[_ ]?(?:of[_ ])?(?<bare>(?:[Pp]aram|[Tt]ok).*)$/,
  /^(?<bare>)(?<scale>.*(?:flops?|days?))$/i,
];

/** "params_M" and "tokens (billions)" are "params" in millions and "tokens" in billions. */
export function splitScaledName(name: string): { bare: string; factor: number } {
  for (const pattern of name.length > MAX_NAME ? [] : SCALED_NAMES) {
    const { bare, scale } = pattern.exec(name)?.groups ?? {};
    const factor = scale && (pattern === SCALED_NAMES[0] ? factorOfSuffix(scale) : magnitudeOf(scale));
    if (factor) return { bare, factor };
  }
  return { bare: name, factor: 1 };
}

/** Whether a cell of a row under the header names a unit. */
export function isUnitLabel(cell: string): boolean {
  if (cell.length > MAX_NAME) return false;
  const text = cell.replace(/^[[(](.*)[\])]$/, '$1');
  return (
    /^(?:#|c|count|bits)$/i.test(text) ||
    factorOfSuffix(text) !== undefined ||
    !!parseUnit(text.toLowerCase())
  );
}

/** What stands in the place of a number when a run gave none. */
const NO_RESULT =
  /^(?:[+-]?(?:nan|inf|infinity)|oom|out of memory|fail(?:ed)?|err(?:or)?|timeout|timed out|crash(?:ed)?|skip(?:ped)?|pending|running|killed|diverged|missing|unknown|unsupported|not \w+|tbd|todo|dnf|#[\w/]+[!?]|[?—]|:?-{2,}:?)$/i;
const TIME = /^(?:\d{4}[/.-]\d\d?[/.-]\d\d?|\d\d?[/.-]\d\d?[/.-]\d{4}|\d\d?:\d\d)[\dTZ :.,+-]*$/;

/** `missing` is a blank, or a word such as N/A or OOM. A `quantity` is a number with a unit. */
export type CellKind = 'missing' | 'number' | 'quantity' | 'time' | 'word';

export function kindOfCell(cell = ''): CellKind {
  if (/^\d{1,20}(?:\.\d{1,20})?$/.test(cell)) return 'number';
  if (cell === '' || isMissingValue(cell) || NO_RESULT.test(cell)) return 'missing';
  if (TIME.test(cell)) return 'time';
  const suffix = splitQuantity(cell)?.[1];
  if (!suffix) return suffix === '' ? 'number' : 'word';
  return parseUnit(suffix) || factorOfSuffix(suffix) ? 'quantity' : 'word';
}
