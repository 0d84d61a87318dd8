/** Splits a corpus into training and validation text. */
import { MersenneTwister19937 } from 'random-js';

export const VALIDATION_SHARE = 0.1;

export interface Split<T> {
  train: T[];
  /** Empty for a single file, whose end is held out instead. */
  val: T[];
  /** Whether the sources that train are kept apart, to be drawn from by shares. */
  isMixed?: boolean;
}

/** Python's `random.Random(seed).shuffle`, so that a seed holds out the files that it does in Python. */
function shuffled<T>(items: T[], seed: number): T[] {
  const twister = MersenneTwister19937.seedWithArray([seed]);
  const result = [...items];
  for (let last = result.length - 1; last > 0; last--) {
    let pick: number;
    do pick = twister.next() >>> Math.clz32(last + 1);
    while (pick > last);
    [result[last], result[pick]] = [result[pick], result[last]];
  }
  return result;
}

function roundHalfToEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 === 1 ? rounded - 1 : rounded;
}

/** Holds out a tenth of the files, and at least one. `sorted` must not depend on how the user listed them. */
export function splitFiles<T>(sorted: T[], seed: number): Split<T> {
  const files = shuffled(sorted, seed);
  const held = files.length > 1 ? Math.max(1, roundHalfToEven(files.length * VALIDATION_SHARE)) : 0;
  return { train: files.slice(held), val: files.slice(0, held) };
}

/** How many characters of a single file train; the rest validate. */
export function trainingCharacters(characters: number): number {
  return Math.floor(characters * (1 - VALIDATION_SHARE));
}
