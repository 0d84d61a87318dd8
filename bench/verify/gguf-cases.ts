/** Small models with seeded weights, one for each way in which an export may differ. The tests use them too. */
import fs from 'node:fs';
import path from 'node:path';
import { trainBpe } from '../../core/data/tokenizers/bpe-training.ts';
import { BYTE_LEVEL } from '../../core/data/tokenizers/byte-level.ts';
import { CharTokenizer } from '../../core/data/tokenizers/char.ts';
import { withChatTemplate } from '../../core/data/tokenizers/chat.ts';
import { withEndToken } from '../../core/data/tokenizers/end-token.ts';
import { tokenizerFromJson } from '../../core/data/tokenizers/from-json.ts';
import { vocabOf, type Tokenizer } from '../../core/data/tokenizers/tokenizer.ts';
import { openTensorFile } from '../../core/formats/tensors/any-format.ts';
import { readBytes } from '../../core/formats/tensors/safetensors.ts';
import { openForInference, type LoadedEngine } from '../../core/infer/loaded-model.ts';
import {
  checkpointFiles,
  descriptionFiles,
  readWeights,
  type Checkpoint,
} from '../../core/models/checkpoint.ts';
import { freshConfig, networkOf, withContext, type ModelConfig } from '../../core/models/registry.ts';
import { byName } from '../../core/nn/network.ts';
import { uniformStream } from '../../core/nn/random.ts';
import { sha256, writeFlushed } from '../../core/system/files.ts';

export const PROMPT = 'The steel is';
export const TEXT = `${PROMPT} hot, and it's 1,234,567 degrees;  WE'LL wait.\n\n\tNaïve café, 東京 🙂 (3.14)  \r\n the iron is   cold! `;

const characters = (more = '') => new CharTokenizer([...new Set(TEXT + more)].sort());
const bpe = (size = 320) => trainBpe([TEXT.repeat(2)], size);
const special = (id: number, content: string) => ({ id, content, special: true });
const beginsWith = (id: number) => ({
  type: 'TemplateProcessing',
  single: [{ SpecialToken: { id: 'begin' } }, { Sequence: { id: 'A' } }],
  special_tokens: { begin: { ids: [id] } },
});

/** Our BPE with other parts. */
export function bpeWith(changes: object, modelChanges: object = {}): Tokenizer {
  const json = bpe().toJson() as { model: object };
  return tokenizerFromJson({ ...json, ...changes, model: { ...json.model, ...modelChanges } });
}

const steps = (...pretokenizers: object[]) => ({ pre_tokenizer: { type: 'Sequence', pretokenizers } });
function wordsWithDigits(digits: string) {
  const Regex = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|${digits}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
  return steps(
    { type: 'Split', pattern: { Regex }, behavior: 'Isolated' },
    { ...BYTE_LEVEL, use_regex: false },
  );
}

/** As transformers converts Llama 2's. */
export function sentencePiece(changes: object = {}): Tokenizer {
  const bytes = Array.from(
    { length: 256 },
    (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`,
  );
  const pieces = [
    '▁t',
    'he',
    'is',
    '▁i',
    'st',
    '▁the',
    '▁is',
    'ee',
    'el',
    '▁s',
    '▁st',
    'eel',
    '▁▁',
    ...'▁Tthesilon',
  ];
  const merges = pieces.flatMap((piece) =>
    Array.from(piece, (_, cut) => [piece.slice(0, cut), piece.slice(cut)]).filter((pair) =>
      pair.every((part) => pieces.includes(part)),
    ),
  );
  const named = ['<unk>', '<s>', '</s>'];
  const [space, mark] = [{ String: ' ' }, { String: '▁' }];
  return tokenizerFromJson({
    added_tokens: named.map((content, id) => special(id, content)),
    normalizer: {
      type: 'Sequence',
      normalizers: [
        { type: 'Prepend', prepend: '▁' },
        { type: 'Replace', pattern: space, content: '▁' },
      ],
    },
    post_processor: beginsWith(1),
    decoder: {
      type: 'Sequence',
      decoders: [
        { type: 'Replace', pattern: mark, content: ' ' },
        { type: 'ByteFallback' },
        { type: 'Fuse' },
      ],
    },
    model: {
      type: 'BPE',
      vocab: vocabOf([...named, ...bytes, ...pieces]),
      merges,
      byte_fallback: true,
      unk_token: '<unk>',
    },
    ...changes,
  });
}

const LLAMA_3_SCALING = {
  rope_type: 'llama3',
  factor: 8,
  low_freq_factor: 1,
  high_freq_factor: 4,
  original_max_position_embeddings: 16,
};

type Case = [ModelConfig['architecture'], () => Tokenizer, changes?: object];

// prettier-ignore
export const CASES: Record<string, Case> = {
  'GPT-2, characters': ['gpt2', characters],
  'GPT-2, bytes, biases, own head, scaled by layer': ['gpt2', () => bpe(256), { bias: true, activation: 'gelu_new', tiedHead: false, scaleByWidth: false, scaleByDepth: true }],
  'GPT-2, BPE, chat, width 48': ['gpt2', () => withChatTemplate(bpe()), { nEmbd: 48, nInner: 192 }],
  'Llama, characters with ▁, grouped heads': ['llama', () => withEndToken(characters('▁')), { nKvHead: 2 }],
  "Llama, SmolLM's words, biases": ['llama', () => bpeWith(steps({ type: 'Digits', individual_digits: true }, BYTE_LEVEL)), { biases: { qkv: true, output: true, mlp: true } }],
  "Llama 2's tokenizer, linear rotary scaling": ['llama', sentencePiece, { tiedHead: false, rotary: { base: 500, scaling: { rope_type: 'linear', factor: 4 } } }],
  "Llama 3's tokenizer and frequencies, wide heads": [
    'llama',
    () => bpeWith({ ...wordsWithDigits(String.raw`\p{N}{1,3}`), post_processor: beginsWith(320), added_tokens: [special(320, '<|begin_of_text|>'), special(321, '<|end_of_text|>')] }, { ignore_merges: true }),
    { headWidth: 32, nKvHead: 1, rotary: { base: 500, scaling: LLAMA_3_SCALING } },
  ],
  'Qwen2, padded vocabulary': [
    'qwen2',
    () => bpeWith({ ...wordsWithDigits(String.raw`\p{N}`), normalizer: { type: 'NFC' }, added_tokens: [special(320, '<|endoftext|>'), { id: 321, content: 'degrees' }] }),
    { vocabSize: 328, nKvHead: 2 },
  ],
  "Qwen3, GPT-4's words, wide heads": ['qwen3', () => bpeWith(wordsWithDigits(String.raw`\p{N}{1,3}`)), { headWidth: 32, nKvHead: 2, rotary: { base: 500, scaling: { rope_type: 'linear', factor: 2 } } }],
};

/** The weights are far larger than fresh ones, so that every layer changes which token is likeliest. */
export function writeCase(folder: string, [architecture, makeTokenizer, changes]: Case): string {
  const tokenizer = makeTokenizer();
  const size = { vocabSize: tokenizer.vocabSize, blockSize: 64, nLayer: 2, nHead: 4, nKvHead: 0, nEmbd: 64 };
  const config = { ...freshConfig(size, architecture), ...changes };
  const uniform = uniformStream([1, 0]);
  const weights = byName(networkOf(config).parameters, ({ name, size, group }) => {
    const centre = group === 'vector' && name.endsWith('.weight') ? 1 : 0;
    return Float32Array.from({ length: size }, () => centre + (uniform() - 0.5) / 2);
  });
  // llama.cpp's server fails on a text that is not UTF-8, so only tokens of ASCII are likely.
  const head = weights[networkOf(config).head];
  head.forEach((value, at) => {
    const bytes = tokenizer.bytesOf(Math.floor(at / config.nEmbd));
    if (bytes.length === 0 || bytes.some((byte) => byte > 127)) head[at] = value / 8;
  });
  fs.mkdirSync(folder, { recursive: true });
  const files = checkpointFiles(config, weights, descriptionFiles(config, 0, tokenizer));
  for (const [name, parts] of Object.entries(files)) writeFlushed(path.join(folder, name), parts);
  return folder;
}

/** With the begin token, if the model has one. */
export const idsOf = (tokenizer: Tokenizer, text: string): number[] => [
  ...(tokenizer.roles.beginToken === null ? [] : [tokenizer.roles.beginToken]),
  ...tokenizer.encode(text),
];

/** It stops after an end token. */
export async function ourGreedy(
  engine: LoadedEngine,
  checkpoint: Checkpoint,
  prompt: number[],
  count: number,
) {
  const { model } = openForInference(engine, withContext(checkpoint.config, 256), 1);
  await model.write(readWeights(checkpoint));
  const sequence = model.startSequence();
  const [tokens, logProbabilities]: number[][] = [[], []];
  while (tokens.length < count && !checkpoint.tokenizer.roles.stopTokens.includes(tokens.at(-1) ?? -1)) {
    const all = await sequence.extend(tokens.length > 0 ? tokens.slice(-1) : prompt);
    const logits = all.subarray(0, checkpoint.config.vocabSize);
    const largest = logits.reduce((most, logit) => Math.max(most, logit));
    tokens.push(logits.indexOf(largest));
    logProbabilities.push(-Math.log(logits.reduce((total, logit) => total + Math.exp(logit - largest), 0)));
  }
  sequence.dispose();
  await model.dispose();
  return { tokens, logProbabilities };
}

/** Of each tensor's name, type, shape and bytes, in whatever order the file has them. */
export function tensorsHash(file: string): string {
  const tensors = openTensorFile(file).tensors.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  return sha256(
    tensors.map((each) =>
      [each.name, each.dtype, each.shape, sha256([readBytes(each, 0, each.bytes)])].join(),
    ),
  ).slice(0, 16);
}
