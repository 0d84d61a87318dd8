/** Turns a split corpus into a tokenizer and two streams of tokens, without holding the text in memory. */
import { plural } from '../system/units.ts';
import { sliceText, trainingCharacters } from './split.ts';
import { trainBpe } from './tokenizers/bpe-training.ts';
import { CharTokenizer, Alphabet, nameCharacters } from './tokenizers/char.ts';
import type { Tokenizer } from './tokenizers/tokenizer.ts';

/** Merges are learned from this much of the training text at most, taken evenly from all over it. */
const MAX_MERGE_CHARACTERS = 32_000_000;

export type TokenizerChoice =
  { kind: 'char' } | { kind: 'bpe'; vocabSize: number } | { kind: 'given'; tokenizer: Tokenizer };

/** A text that can be read more than once. */
export type TextStream = () => Iterable<string>;

export interface Tokenized {
  tokenizer: Tokenizer;
  train: TextStream;
  val: TextStream;
  notes: string[];
}

function* evenSample(pieces: Iterable<string>, share: number): Generator<string> {
  let [seen, taken] = [0, 0];
  for (const piece of pieces) {
    if (taken <= seen * share) {
      taken += piece.length;
      yield piece;
    }
    seen += piece.length;
  }
}

function fit(choice: TokenizerChoice, alphabet: string[], train: Iterable<string>): [Tokenizer, string?] {
  if (choice.kind === 'char') return [new CharTokenizer(alphabet)];
  if (choice.kind === 'bpe') {
    const tokenizer = trainBpe(train, choice.vocabSize);
    if (tokenizer.vocabSize === choice.vocabSize) return [tokenizer];
    return [
      tokenizer,
      `The text repeats too little for ${choice.vocabSize} tokens: the vocabulary has ${tokenizer.vocabSize}.`,
    ];
  }
  const { tokenizer } = choice;
  const added = tokenizer.unknownIn(alphabet.join(''));
  if (added.length === 0 || !(tokenizer instanceof CharTokenizer)) return [tokenizer];
  return [
    new CharTokenizer([...tokenizer.alphabet, ...added], tokenizer.added),
    `The text adds ${plural(added.length, 'character')} to the checkpoint's alphabet, with fresh embeddings: ${nameCharacters(added)}.`,
  ];
}

/** With no `heldOut` text, the last tenth of `main` validates. */
export function fitTokenizer(
  main: TextStream,
  heldOut: TextStream | null,
  choice: TokenizerChoice,
): Tokenized {
  const alphabet = new Alphabet();
  for (const piece of main()) alphabet.add(piece);
  const length = heldOut ? alphabet.characters : trainingCharacters(alphabet.characters);
  for (const piece of heldOut?.() ?? []) alphabet.add(piece);

  const train: TextStream = heldOut ? main : () => sliceText(main(), 0, length);
  const val: TextStream = heldOut ?? (() => sliceText(main(), length, Infinity));
  const [tokenizer, note] = fit(
    choice,
    alphabet.sorted(),
    evenSample(train(), MAX_MERGE_CHARACTERS / (length || 1)),
  );
  return { tokenizer, train, val, notes: note ? [note] : [] };
}
