/**
 * Gives all variants of a character-level model one alphabet. The rows of characters that only one variant had would take
 * probability from the others, and count against it.
 */
import { nameCharacters } from '../data/tokenizers/char.ts';
import { openCheckpoint } from '../models/checkpoint.ts';
import { refusal } from '../system/errors.ts';
import { changeLabel, within } from './design/changes.ts';
import type { Design } from './design/design.ts';
import { OTHER_TOKENIZERS } from './design/keys.ts';
import { changedText, runSettings, trunkText } from './design/runs.ts';
import type { InputPlanner } from './input-planner.ts';
import type { SharedInputs } from './inputs.ts';

/** For each decay, the characters of its text that the trunk lacks. Null for other tokenizers. */
function addedCharacters(
  { settings, trunks: [trunk], decays = [] }: Design,
  shared: SharedInputs,
  inputs: InputPlanner,
) {
  if (!decays.some(({ data, field }) => data ?? field)) return null;
  const [text, run] = [trunkText(shared, trunk), runSettings(settings, trunk)];
  const ofTrunk = inputs.charactersOf(trunk, text, run);
  if (!ofTrunk) return null;
  const checkpoint = inputs.checkpointOf(trunk);
  const start = checkpoint === undefined ? null : openCheckpoint(checkpoint).tokenizer;
  const known = new Set([...ofTrunk.alphabet, ...(inputs.characters ?? '')]);
  const added = decays.map((decay) => {
    const own = within(changeLabel('decay', decay), () =>
      inputs.charactersOf(trunk, changedText(text, decay), run),
    );
    const fresh = (own?.alphabet ?? []).filter((each) => !known.has(each));
    return { decay, characters: start ? start.unknownIn(fresh.join('')) : fresh };
  });
  return { added, exact: ofTrunk.exact };
}

/** For trunks that start from random weights, and are yet to be trained. */
export function charactersOfDecays(
  design: Design,
  shared: SharedInputs,
  inputs: InputPlanner,
): string | undefined {
  const all = addedCharacters(design, shared, inputs)?.added.flatMap(({ characters }) => characters);
  return [...new Set(all)].join('') || undefined;
}

/** Where the trunk's alphabet is settled, every decay must add the same to it. */
export function requireOneAlphabet(design: Design, shared: SharedInputs, inputs: InputPlanner): void {
  const { added = [], exact } = addedCharacters(design, shared, inputs) ?? {};
  // A sample of a large trunk's text does not tell what it lacks.
  for (const { decay, characters } of exact ? added : []) {
    const lacking = (other: (typeof added)[0]) =>
      characters.filter((each) => !other.characters.includes(each));
    const other = added.find((each) => lacking(each).length > 0);
    if (!other) continue;
    throw refusal(
      'other-tokenizer',
      `The text of ${changeLabel('decay', decay)} has characters that the trunk and ${changeLabel('decay', other.decay)} lack: ${nameCharacters(lacking(other))}. ${OTHER_TOKENIZERS}`,
      'List that text in every decay, with a share of 0 where it is not to be trained on. Or start a new sweep, whose trunk then knows them.',
    );
  }
}
