/** Reads and writes a tokenizer as the files that transformers saves. */
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { jsonText, readJson } from '../../formats/json-file.ts';
import { refusal } from '../../system/errors.ts';
import { readTextIfPresent, statIfPresent } from '../../system/files.ts';
import type { AddedToken } from './added-tokens.ts';
import { BYTE_LEVEL, BYTE_SYMBOLS } from './byte-level.ts';
import { buildTokenizer } from './from-json.ts';
import { namedTokenSchema, rolesOf } from './roles.ts';
import { END_OF_TEXT, tokenizerJson, type Tokenizer } from './tokenizer.ts';
import {
  addedToken,
  anyObject,
  parseTokenizerJson,
  tokenSchema,
  type StatedToken,
  type TokenizerJson,
} from './tokenizer-json.ts';

export { tokenizerFromJson, wholeTokenizerJson } from './from-json.ts';

export const TOKENIZER_FILE = 'tokenizer.json';
export const TOKENIZER_CONFIG = 'tokenizer_config.json';
export const GENERATION_CONFIG = 'generation_config.json';
const [CHAT_TEMPLATE, MODEL_CONFIG] = ['chat_template.jinja', 'config.json'];
// The older form of a tokenizer.
const [VOCABULARY, MERGES] = ['vocab.json', 'merges.txt'];
const [ADDED, SPECIAL] = ['added_tokens.json', 'special_tokens_map.json'];
/** The files that `tokenizerFiles` may give. */
export const WRITTEN_TOKENIZER_FILES = [TOKENIZER_FILE, TOKENIZER_CONFIG, GENERATION_CONFIG];
/** The files that are read, besides the model's `config.json`. */
export const TOKENIZER_FILES = [
  ...WRITTEN_TOKENIZER_FILES,
  CHAT_TEMPLATE,
  VOCABULARY,
  MERGES,
  ADDED,
  SPECIAL,
];

const MAX_SPECIAL_TOKENS = 16;

const configSchema = z.looseObject({
  tokenizer_class: z.string().nullish(),
  add_prefix_space: z.boolean().nullish(),
  added_tokens_decoder: z.record(z.string(), tokenSchema).nullish(),
});
type TokenizerConfig = z.infer<typeof configSchema>;

const readBeside = (folder: string, name: string) => readJson(path.join(folder, name), anyObject) ?? {};

/** What `tokenizer.json` would hold, from `vocab.json` and `merges.txt`. Null without both. */
function fromOlderFiles(folder: string): object | null {
  const vocab = readJson(path.join(folder, VOCABULARY), anyObject);
  const lines = readTextIfPresent(path.join(folder, MERGES))
    ?.replace(/^\uFEFF/, '')
    .split(/\r\n?|\n/);
  if (!vocab || !lines) return null;
  const merges = lines.flatMap((line, index) => {
    if (line.trim() === '' || (index === 0 && line.startsWith('#version'))) return [];
    const pair = line.split(/[ \t]+/).filter(Boolean);
    if (pair.length !== 2) throw new RangeError(`line ${index + 1} of ${MERGES} is not a pair of tokens`);
    return [pair as [string, string]];
  });

  // All tokens but the bytes and a few special ones come from a merge each.
  const merged = Object.keys(vocab).length - BYTE_SYMBOLS.length;
  if (2 * merges.length + MAX_SPECIAL_TOKENS < merged)
    throw new RangeError(`${MERGES} is cut off: it has ${merges.length} merges for ${merged} tokens`);
  return tokenizerJson({ vocab, merges, preTokenizer: BYTE_LEVEL, decoder: BYTE_LEVEL });
}

/** The tokens that a configuration names, as `eos_token` or in `additional_special_tokens`, for example. */
function specialTokensIn(config: Record<string, unknown>): StatedToken[] {
  const keys = new Set(['bos_token', 'eos_token', 'unk_token', 'pad_token', ...Object.keys(config)]);
  return [...keys]
    .flatMap(
      (key) =>
        (key.endsWith('_special_tokens')
          ? Object.values(Object(config[key]) as object)
          : [key.endsWith('_token') && config[key]]) as unknown[],
    )
    .flatMap((value) => namedTokenSchema.safeParse(value).data ?? [])
    .map((token) => ({ ...token, special: true }));
}

/** Added tokens may be listed in four files. Later ones here overrule earlier ones, as they do in transformers. */
function allAddedTokens(
  folder: string,
  file: TokenizerJson,
  config: TokenizerConfig,
  defaults: StatedToken[],
) {
  const specials = [...defaults, ...specialTokensIn(config)];
  const tokens = [
    ...specials.flatMap((each) => {
      const id = file.model.symbols.indexOf(each.content);
      return id < 0 ? [] : addedToken(id, each);
    }),
    ...Object.entries(readBeside(folder, ADDED)).map(([content, id]) =>
      addedToken(id, { content, special: specials.some((each) => each.content === content) }),
    ),
    ...file.added_tokens,
    ...Object.entries(config.added_tokens_decoder ?? {}).map(([id, token]) => addedToken(Number(id), token)),
  ];
  return new Map(tokens.map((token) => [token.content, token]));
}

/** `tokenizer_config.json`, with what the files beside it overrule. */
function readConfig(folder: string): TokenizerConfig {
  const config = readJson(path.join(folder, TOKENIZER_CONFIG), configSchema) ?? {};
  const template = readTextIfPresent(path.join(folder, CHAT_TEMPLATE))
    ?.replace(/^\uFEFF/, '')
    .replace(/\r\n?/g, '\n');
  return {
    ...config,
    ...(!config.added_tokens_decoder && readBeside(folder, SPECIAL)),
    ...(template && { chat_template: template }),
  };
}

/** Its `toJson` holds what the other files add, so that one `tokenizer.json` gives the same ids as the whole folder. */
function readFolder(folder: string): Tokenizer | null {
  const saved = readJson(path.join(folder, TOKENIZER_FILE), anyObject);
  const json = saved ?? fromOlderFiles(folder);
  if (!json) return null;
  const file = parseTokenizerJson(json);
  const config = readConfig(folder);
  const tokens = allAddedTokens(folder, file, config, saved ? [] : [{ content: END_OF_TEXT, special: true }]);
  // Stored runs know their tokenizer by the hash of this content, so what changes no id stays as it was: the order
  // of the file's own tokens, and `normalized` on a token that can overlap no other.
  if (!saved && tokens.size === 1) for (const token of tokens.values()) token.normalized = !token.special;
  const order = new Set([...file.added_tokens.map(({ content }) => content), ...tokens.keys()]);
  const changes: Partial<TokenizerJson> = {};
  const added = [...order].map((content) => tokens.get(content) as AddedToken);
  if (!isDeepStrictEqual(added, file.added_tokens)) changes.added_tokens = added;
  const { add_prefix_space, tokenizer_class: className } = config;
  const configDecides = !saved || !className || className.startsWith('GPT2');
  if (
    configDecides &&
    file.pre_tokenizer?.type === 'ByteLevel' &&
    add_prefix_space === !file.pre_tokenizer.add_prefix_space
  )
    changes.pre_tokenizer = { ...file.pre_tokenizer, add_prefix_space };
  const changed = { ...file, ...changes };
  const stops =
    readBeside(folder, GENERATION_CONFIG).eos_token_id ?? readBeside(folder, MODEL_CONFIG).eos_token_id;
  return buildTokenizer({ ...json, ...changes }, changed, rolesOf(changed, config, stops));
}

function readAlone(file: string): Tokenizer {
  const json = readJson(file, anyObject) ?? {};
  const parsed = parseTokenizerJson(json);
  return buildTokenizer(json, parsed, rolesOf(parsed));
}

/** From a model's folder, or a tokenizer's JSON file. The files beside one count only if it is called `tokenizer.json`. */
export function readTokenizer(given: string): Tokenizer {
  const stats = statIfPresent(given);
  if (!stats) throw refusal('no-such-path', `${given} does not exist.`, 'Check the path of the tokenizer.');
  const isFile = !stats.isDirectory();
  const folder = isFile ? path.dirname(given) : given;
  const isAlone = isFile && !TOKENIZER_FILES.includes(path.basename(given));
  try {
    const tokenizer = isAlone ? given.endsWith('.json') && readAlone(given) : readFolder(folder);
    if (tokenizer) return tokenizer;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw refusal(
      'unsupported-tokenizer',
      `The tokenizer in ${given} cannot be used: ${error.message}.`,
      `Anneal reads a ${TOKENIZER_FILE} as transformers saves it.`,
    );
  }
  const isSentencePiece = isAlone
    ? given.endsWith('.model')
    : statIfPresent(path.join(folder, 'tokenizer.model'));
  throw refusal(
    'no-tokenizer',
    isAlone
      ? `${given} is not a ${TOKENIZER_FILE}.`
      : `${folder} has no ${TOKENIZER_FILE}, and no ${VOCABULARY} with ${MERGES}.`,
    isSentencePiece
      ? `Load SentencePiece's model with transformers' AutoTokenizer and save it again, which writes a ${TOKENIZER_FILE}.`
      : 'Save the tokenizer into the same folder as the model.',
  );
}

/** By name, the files from which `readTokenizer` and transformers read the same tokenizer. */
export function tokenizerFiles(tokenizer: Tokenizer, context?: number): Record<string, string> {
  const { endToken, stopTokens, beginToken, chatTemplate, named } = tokenizer.roles;
  const config = {
    tokenizer_class: 'PreTrainedTokenizerFast',
    model_max_length: context,
    clean_up_tokenization_spaces: false,
    ...(named.eos_token === END_OF_TEXT && { bos_token: null }),
    ...named,
    ...(beginToken !== null && { add_bos_token: true }),
    ...(chatTemplate !== null && { chat_template: chatTemplate }),
  };
  const namesEveryStop = stopTokens.length <= 1 && (endToken === null || 'eos_token' in named);
  return {
    [TOKENIZER_FILE]: jsonText(tokenizer.toJson()),
    [TOKENIZER_CONFIG]: jsonText(config),
    ...(!namesEveryStop && {
      [GENERATION_CONFIG]: jsonText({ bos_token_id: beginToken, eos_token_id: stopTokens }),
    }),
  };
}
