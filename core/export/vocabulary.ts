/**
 * llama.cpp does not read a `tokenizer.json`. It has a few tokenizers built in, and a file names one and gives it a
 * vocabulary. This finds the one that gives the same tokens as ours, and refuses a tokenizer for which there is none.
 */
import { nameCharacters, type CharTokenizer } from '../data/tokenizers/char.ts';
import { hasEveryByte } from '../data/tokenizers/from-json.ts';
import { flatten, type Step } from '../data/tokenizers/steps.ts';
import type { Tokenizer } from '../data/tokenizers/tokenizer.ts';
import { parseTokenizerJson, type Model, type TokenizerJson } from '../data/tokenizers/tokenizer-json.ts';
import type { GgufKeys } from '../formats/tensors/gguf.ts';
import { refusal } from '../system/errors.ts';

export const TOKEN_TYPE = { normal: 1, control: 3, userDefined: 4, unused: 5, byte: 6 };

export interface Token {
  text: string;
  type: number;
  score?: number;
}

export interface Vocabulary {
  /** Without `tokenizer.ggml.` before them. */
  keys: GgufKeys;
  /** By id, without the added tokens. */
  tokens: Token[];
  notes: string[];
}

/** `what` completes "The model's tokenizer …". */
export const tokenizedDifferently = (what: string): Error =>
  refusal(
    'unsupported-tokenizer',
    `The model's tokenizer ${what}, so llama.cpp would give the model other tokens than it knows.`,
    "Anneal exports its own tokenizers, and those that work as GPT-2's, SmolLM's, Qwen's, Llama 2's or Llama 3's does.",
  );

/** SentencePiece's sign for a space. */
const SPACE_MARK = '▁';

/** SentencePiece with no token of several characters has nothing to merge. */
function characters({ alphabet }: CharTokenizer): Vocabulary {
  if (alphabet.includes('\0')) throw tokenizedDifferently(`has a token for ${nameCharacters(['\0'])}`);
  // Where the mark is a character of the text too, both are matched before SentencePiece would confuse them.
  const isLiteral = (text: string) => alphabet.includes(SPACE_MARK) && (text === ' ' || text === SPACE_MARK);
  const tokens = alphabet.map((text) =>
    isLiteral(text)
      ? { text, type: TOKEN_TYPE.userDefined, score: 0 }
      : { text: text === ' ' ? SPACE_MARK : text, type: TOKEN_TYPE.normal, score: 0 },
  );
  const note =
    'The model knows only the characters of its training text. llama.cpp aborts on a prompt with any other.';
  return { keys: { model: 'llama', add_space_prefix: false }, tokens, notes: [note] };
}

/** A step in words. Two steps with the same words do the same. */
function describe(step: Step): string {
  const { String: literal, Regex: regex } = Object(step.pattern) as Record<string, string | undefined>;
  const options: Record<string, unknown[] | undefined> = {
    ByteLevel: [
      Boolean(step.add_prefix_space) && 'with a prefix space',
      step.use_regex === false && 'unsplit',
    ],
    Digits: [!step.individual_digits && 'in groups'],
    // Removing all that does not match a pattern isolates what does, where the pattern leaves nothing out.
    Split: [regex ?? literal, step.behavior !== (step.invert ? 'Removed' : 'Isolated') && step.behavior],
    Prepend: [step.prepend],
    Replace: [JSON.stringify(regex ?? literal), step.content],
    Metaspace: [step.replacement, step.split === false && 'unsplit'],
  };
  return [step.type, ...(options[step.type] ?? [])].filter((word) => typeof word === 'string').join(' ');
}

const splitWithDigits = (digits: string) =>
  String.raw`Split (?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|${digits}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+, ByteLevel unsplit`;

/** llama.cpp's ways to cut a text into words. With `ignoreMerges`, a word that is a token is not merged from its bytes. */
const WORD_RULES = [
  { name: 'gpt-2', steps: 'ByteLevel', ignoreMerges: false },
  { name: 'smollm', steps: 'Digits, ByteLevel', ignoreMerges: false },
  { name: 'qwen2', steps: splitWithDigits(String.raw`\p{N}`), ignoreMerges: false },
  { name: 'llama-bpe', steps: splitWithDigits(String.raw`\p{N}{1,3}`), ignoreMerges: true },
  { name: 'dbrx', steps: splitWithDigits(String.raw`\p{N}{1,3}`), ignoreMerges: false },
];

function byteLevel(model: Model, normalizer: string, steps: string): Vocabulary {
  if (normalizer && normalizer !== 'NFC') throw tokenizedDifferently(`normalizes text (${normalizer})`);
  const ignoreMerges = Boolean(model.ignore_merges);
  const rule = WORD_RULES.find((each) => each.steps === steps && each.ignoreMerges === ignoreMerges);
  if (!rule)
    throw tokenizedDifferently(
      `cuts text into words in its own way (${steps}${ignoreMerges ? ', ignore_merges' : ''})`,
    );
  if ((model.unk_token || model.byte_fallback) && !hasEveryByte(model.symbols))
    throw tokenizedDifferently('replaces the bytes that it has no token for');
  // Of a merge that is listed twice, our tokenizer takes the later rank, and llama.cpp would take the earlier.
  const merges = [...new Set(model.merges.map((pair) => pair.join(' ')).reverse())].reverse();
  return {
    keys: { model: 'gpt2', pre: rule.name, merges: { strings: merges } },
    tokens: model.symbols.map((text) => ({ text, type: TOKEN_TYPE.normal })),
    notes: normalizer
      ? [
          'llama.cpp does not compose accents with their letters, as this tokenizer does. Give it text in NFC, as most text is.',
        ]
      : [],
  };
}

/** llama.cpp's SentencePiece joins any two neighbours that spell a token, in the order of those tokens' scores. */
function scoresOf({ symbols, merges }: Model, added: Set<string>): Map<string, number> {
  const scores = new Map(merges.map((pair, rank): [string, number] => [pair.join(''), -rank]).reverse());
  const [known, listed] = [new Set(symbols), new Set(merges.map((pair) => JSON.stringify(pair)))];
  for (const symbol of symbols.filter((each) => !added.has(each) && !BYTE_TOKEN.test(each)))
    for (let cut = 1; cut < symbol.length; cut++) {
      const pair = [symbol.slice(0, cut), symbol.slice(cut)];
      if (pair.every((part) => known.has(part)) && !listed.has(JSON.stringify(pair)))
        throw tokenizedDifferently(
          `has the token ${JSON.stringify(symbol)} but no merge of ${JSON.stringify(pair)}`,
        );
    }
  return scores;
}

const BYTE_TOKEN = /^<0x[0-9A-F]{2}>$/;

function sentencePiece(file: TokenizerJson, pipeline: string): Vocabulary {
  const { model } = file;
  const [replace, metaspace] = [`Replace " " ${SPACE_MARK}`, `Metaspace ${SPACE_MARK} unsplit`];
  if (![`Prepend ${SPACE_MARK}, ${replace}`, replace, metaspace].includes(pipeline) || model.ignore_merges)
    throw tokenizedDifferently(`prepares text in its own way (${pipeline || 'not at all'})`);
  if (!model.byte_fallback || model.symbols.filter((symbol) => BYTE_TOKEN.test(symbol)).length < 256)
    throw tokenizedDifferently('has no token for each byte');
  const step = flatten(file.pre_tokenizer, 'pretokenizers').at(0);
  const prefixes = step
    ? step.add_prefix_space !== false && step.prepend_scheme !== 'never'
    : pipeline !== replace;
  const scores = scoresOf(model, new Set(file.added_tokens.map(({ content }) => content)));
  const typeOf = (text: string) => (BYTE_TOKEN.test(text) ? TOKEN_TYPE.byte : TOKEN_TYPE.normal);
  const note =
    'llama.cpp puts a space before every text and after each special token, as SentencePiece does. This tokenizer leaves some of those out.';
  const isExact = !step && file.added_tokens.every(({ normalized }) => !normalized);
  return {
    keys: { model: 'llama', add_space_prefix: prefixes },
    tokens: model.symbols.map((text) => ({ text, type: typeOf(text), score: scores.get(text) ?? 0 })),
    notes: prefixes && !isExact ? [note] : [],
  };
}

export function vocabularyOf(tokenizer: Tokenizer): Vocabulary {
  for (const token of tokenizer.added) {
    const flag = (['single_word', 'lstrip', 'rstrip'] as const).find((each) => token[each]);
    if (flag) throw tokenizedDifferently(`sets ${flag} on the token ${JSON.stringify(token.content)}`);
  }
  if (tokenizer.kind === 'char') return characters(tokenizer as CharTokenizer);
  const file = parseTokenizerJson(tokenizer.toJson());
  const { model } = file;
  if (model.type !== 'BPE') throw tokenizedDifferently(`is of the type ${model.type}`);
  if (model.continuing_subword_prefix || model.end_of_word_suffix)
    throw tokenizedDifferently('marks where words go on or end');
  const [normalizer, steps] = [
    flatten(file.normalizer, 'normalizers'),
    flatten(file.pre_tokenizer, 'pretokenizers'),
  ].map((list) => list.map(describe).join(', '));
  return steps.includes('ByteLevel')
    ? byteLevel(model, normalizer, steps)
    : sentencePiece(file, [normalizer, steps].filter(Boolean).join(', '));
}
