/** Fits a chart's long texts into the room that they have, alike in the window and in a file. */

/** In pixels, of a usual character and a line at the size of the labels. */
export const [CHARACTER, LINE] = [6.4, 14];
export const SLANT_DEGREES = 45;
const [MOST_LINES, MOST_SLANTED] = [3, 32];

const lengthOf = (text: string) => [...text].length;

/** A line may end after a space, or after the punctuation of a path or a key. */
const partsOf = (text: string) => text.split(/(?<=[\s/_=]|\p{L}-)/u);

/** Lines of at most `most` characters. A word is cut only if it is longer than that. */
export function wrapped(text: string, most: number): string[] {
  const pieces = new RegExp(`[^]{1,${Math.max(1, most)}}\\s*`, 'gu');
  const lines = [''];
  for (const part of partsOf(text).flatMap((each) => each.match(pieces) ?? []))
    if (lengthOf((lines[lines.length - 1] + part).trim()) > most) lines.push(part);
    else lines[lines.length - 1] += part;
  return lines.map((line) => line.trim());
}

/** Names of variants differ at their ends as often as at their starts, so the middle goes. */
function shortened(text: string, most: number): string {
  const characters = [...text];
  if (characters.length <= most) return text;
  return [...characters.slice(0, most / 2 - 1), '…', ...characters.slice(-most / 2)].join('');
}

export interface CategoryLabels {
  /** The lines of each. It has none where there are too many to name them all. */
  labels: string[][];
  isSlanted: boolean;
  /** The pixels that they take below the axis, and to the left of its start. */
  height: number;
  overhang: number;
}

/** Upright where a few lines hold each name, and else slanted. `width` is that of the axis. */
export function categoryLabels(categories: string[], width: number): CategoryLabels {
  const slot = Math.max(1, width) / Math.max(1, categories.length);
  const most = Math.floor((slot - 8) / CHARACTER);
  const fits = (name: string) =>
    partsOf(name).every((part) => lengthOf(part.trim()) <= most || most >= 12) &&
    wrapped(name, most).length <= MOST_LINES;
  if (most > 0 && categories.every(fits)) {
    const labels = categories.map((name) => wrapped(name, most));
    const height = LINE * Math.max(1, ...labels.map(({ length }) => length));
    return { labels, isSlanted: false, height, overhang: 0 };
  }
  const every = Math.ceil(LINE / slot);
  const labels = categories.map((name, at) => (at % every === 0 ? [shortened(name, MOST_SLANTED)] : []));
  const reaches = labels.map(([name = '']) => lengthOf(name) * CHARACTER * Math.SQRT1_2);
  return {
    labels,
    isSlanted: true,
    height: Math.ceil(LINE + Math.max(0, ...reaches)),
    overhang: Math.ceil(Math.max(0, ...reaches.map((reach, at) => reach - slot * (at + 0.5)))),
  };
}
