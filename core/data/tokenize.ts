/** Fits a tokenizer to a corpus, or extends the one that is given by what the corpus needs. */
import { refusal } from '../system/errors.ts';
import { plural } from '../system/units.ts';
import { END, isChat, textOf, type Item } from './pieces.ts';
import type { Source } from './source.ts';
import { trainBpe } from './tokenizers/bpe-training.ts';
import { BYTE_SYMBOLS } from './tokenizers/byte-level.ts';
import { CharTokenizer, Alphabet, nameCharacters } from './tokenizers/char.ts';
import { renderChat, withChatTemplate } from './tokenizers/chat.ts';
import { withEndToken } from './tokenizers/end-token.ts';
import { decode, END_OF_TEXT, type Tokenizer } from './tokenizers/tokenizer.ts';

/** Merges are learned from this much of the training text at most, taken evenly from all over it. */
const MAX_MERGE_CHARACTERS = 32_000_000;

/** `characters` are in the alphabet even if the text lacks them. */
export type TokenizerChoice = (
  | { kind: 'char'; characters?: string }
  | { kind: 'bpe'; vocabSize: number }
  | { kind: 'given'; tokenizer: Tokenizer }
) & {
  /** Whether each record, and each file of plain text, ends with the end-of-text token. */
  eos?: boolean;
};

export const needsAlphabet = (choice: TokenizerChoice): boolean =>
  (choice.kind === 'given' ? choice.tokenizer : choice).kind === 'char';

/** The text that a tokenizer is fitted to. `given` has the chat template, if it is not Anneal's. */
export function fittingText(items: Item[], given: Tokenizer | null): string {
  const textIn = (item: Item) =>
    isChat(item) ? renderChat(given, item.messages, item).replaceAll(END_OF_TEXT, '') : textOf(item);
  return items.map(textIn).join('');
}

export function addToAlphabet(alphabet: Alphabet, items: Item[], given: Tokenizer | null): void {
  alphabet.add(
    fittingText(
      items.filter((item) => item !== END),
      given,
    ),
  );
}

/** Of the training text's pieces, by their lengths, whether each is among those that merges are learned from. */
export function evenSampler(trainingLength: number): (length: number) => boolean {
  const share = MAX_MERGE_CHARACTERS / (trainingLength || 1);
  let [seen, taken] = [0, 0];
  return (length) => {
    const isTaken = taken <= seen * share;
    if (isTaken) taken += length;
    seen += length;
    return isTaken;
  };
}

/** Ids mean nothing without the tokenizer that made them. Only nanoGPT's characters come with theirs. */
export function choiceForFiles(choice: TokenizerChoice, files: Source[]): TokenizerChoice {
  const tokenFiles = files.filter(({ format }) => format === 'tokens');
  if (tokenFiles.length === 0) return choice;
  const [{ path: first, alphabet }] = tokenFiles;
  const own = choice.kind === 'char' && alphabet && new CharTokenizer(alphabet);
  const tokenizer = choice.kind === 'given' ? choice.tokenizer : own;
  if (!tokenizer) {
    throw refusal(
      'no-tokenizer',
      `${first} holds token ids, so the run needs the tokenizer that made them.`,
      alphabet
        ? 'Use {setting:tokenizer=char}: its characters are in the meta.pkl beside it.'
        : "Name it with {setting:tokenizer}. For nanoGPT's and llm.c's files that is usually hf:openai-community/gpt2.",
    );
  }
  const foreign = tokenFiles.find((file) =>
    file.alphabet?.some((each, id) => decode(tokenizer, [id]) !== each),
  );
  if (!foreign) return { kind: 'given', tokenizer, eos: choice.eos };
  throw refusal(
    'other-tokenizer',
    `By the meta.pkl beside it, the ids in ${foreign.path} stand for other characters than they do for this model.`,
    'Use the text from which it was made.',
  );
}

function fit(
  choice: TokenizerChoice,
  alphabet: string[],
  sample: Iterable<string>,
  getsEnd: boolean,
): [Tokenizer, string?] {
  if (choice.kind === 'char') {
    const all = new Alphabet();
    for (const text of [alphabet.join(''), choice.characters ?? '']) all.add(text);
    return [new CharTokenizer(choice.characters ? all.sorted() : alphabet)];
  }
  if (choice.kind === 'bpe') {
    const wanted = Math.max(BYTE_SYMBOLS.length, choice.vocabSize - Number(getsEnd));
    const tokenizer = trainBpe(sample, wanted);
    if (tokenizer.vocabSize === wanted) return [tokenizer];
    return [
      tokenizer,
      `The text repeats too little for ${choice.vocabSize} tokens: the vocabulary has ${tokenizer.vocabSize + Number(getsEnd)}.`,
    ];
  }
  const { tokenizer } = choice;
  const added = tokenizer.unknownIn(alphabet.join(''));
  if (added.length === 0 || !(tokenizer instanceof CharTokenizer)) return [tokenizer];
  return [
    tokenizer.withCharacters(added),
    `The text adds ${plural(added.length, 'character')} to the checkpoint's alphabet, with fresh embeddings: ${nameCharacters(added)}.`,
  ];
}

export interface Fitted {
  tokenizer: Tokenizer;
  notes: string[];
}

/** `alphabet` is that of all the text, in order, and `sample` is some of the training text. */
export function fitTokenizer(
  choice: TokenizerChoice,
  alphabet: string[],
  sample: Iterable<string>,
  files: Source[] = [],
): Fitted {
  const hasChats = files.some(({ chats }) => chats);
  const hasEnds = Boolean(choice.eos) && files.some(({ chats, format }) => !chats && format !== 'tokens');
  const [fitted, note] = fit(choice, alphabet, sample, hasChats || hasEnds);
  const ended = hasEnds ? withEndToken(fitted) : fitted;
  const tokenizer = hasChats ? withChatTemplate(ended) : ended;
  const notes = [
    note,
    choice.kind === 'given' &&
      tokenizer.vocabSize > fitted.vocabSize &&
      `The tokenizer has no end-of-text token, so ${END_OF_TEXT} is added to it, with a fresh embedding.`,
    hasChats &&
      `Chats go through ${fitted.roles.chatTemplate === null ? "Anneal's" : "the model's"} chat template, and only the assistant's tokens count in the loss.`,
  ];
  return { tokenizer, notes: notes.filter((each) => typeof each === 'string') };
}
