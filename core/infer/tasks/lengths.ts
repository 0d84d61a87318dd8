/** Chooses the lengths at which a model is opened for some choices, so that short ones are not padded to the longest. */
import { groups, max } from 'd3-array';
import { TOKENS_PER_BATCH } from '../windows.ts';
import type { EncodedChoice } from './encode.ts';

const SHORTEST = 16;
/** Opening a model again, with the half-empty batch that it adds, costs about as much as so many tokens. */
const TOKENS_PER_OPENING = 2 * TOKENS_PER_BATCH;

export interface LengthGroup {
  length: number;
  choices: EncodedChoice[];
}

/** The longest first, so that a lack of memory shows at once. Few lengths recur, since XLA compiles for each. */
export function groupByLength(choices: EncodedChoice[], context: number): LengthGroup[] {
  const needed = ({ tokens }: EncodedChoice) => tokens.length - 1;
  const longest = Math.min(context, SHORTEST * Math.ceil((max(choices, needed) ?? 1) / SHORTEST));
  const lengthFor = (choice: EncodedChoice) =>
    Math.min(longest, Math.max(SHORTEST, 2 ** Math.ceil(Math.log2(needed(choice)))));
  const chosen: LengthGroup[] = [];
  for (const [length, own] of groups(choices, lengthFor).sort(([a], [b]) => b - a)) {
    const longer = chosen.at(-1);
    if (longer && own.length * (longer.length - length) <= TOKENS_PER_OPENING)
      longer.choices = longer.choices.concat(own);
    else chosen.push({ length, choices: own });
  }
  return chosen;
}
