/** Tokenized corpora, cached in the workspace. */
import { createHash, type Hash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { sum } from 'd3-array';
import { readIfIntact, requireRecord, writeRecord } from '../formats/json-file.ts';
import {
  createFolderAtomically,
  orIfMissing,
  readChunks,
  readTextIfPresent,
  remove,
  replaceFile,
  removeStaging,
  sha256,
  statIfPresent,
  writeFlushed,
} from '../system/files.ts';
import { withLock } from '../system/lock.ts';
import type { OwnFiles } from '../system/own-files.ts';
import { workspacePath } from '../system/paths.ts';
import { addCount, arrayFor, readBlock, type SourceCount } from './blocks.ts';
import { CORPUS_FORMAT, corpusSchema, type CorpusInfo } from './corpus-info.ts';
import { nameOf, PARTS, sectionsOf, type Part } from './sections.ts';
import type { Source } from './source.ts';
import type { Split } from './split.ts';
import { TokenRange } from './token-range.ts';
import { choiceForFiles, type TokenizerChoice } from './tokenize.ts';
import {
  tokenizeCorpus,
  UNFINISHED_FILE,
  type TokenizedCorpus,
  type TokenizeOptions,
} from './tokenize-corpus.ts';
import type { Tokenizer } from './tokenizers/tokenizer.ts';
import {
  readTokenizer,
  TOKENIZER_FILE,
  tokenizerFiles,
  wholeTokenizerJson,
  WRITTEN_TOKENIZER_FILES,
} from './tokenizers/tokenizer-file.ts';

export interface Corpus {
  facts: CorpusInfo;
  tokenizer: Tokenizer;
  train: TokenRange;
  val: TokenRange;
}

export function rangesBySource(corpus: Corpus, part: Part): { name: string; tokens: TokenRange }[] {
  let end = 0;
  return corpus.facts[part].sources.map(({ name, tokens }) => ({
    name,
    tokens: corpus[part].slice((end += tokens) - tokens, tokens),
  }));
}

const corpusFolder = (key: string) => workspacePath('cache', 'corpora', key, 'tokens');

const aliasFile = (key: string) => workspacePath('cache', 'corpora', `${key}.alias`);

const FACTS_FILE = 'corpus.json';
const UNFINISHED = 'unfinished';
/** Hashing so much takes about a quarter of a second. */
const MAX_REREAD_BYTES = 1 << 28;

const partFiles = (folder: string, part: Part) => ({
  tokens: path.join(folder, `${part}.bin`),
  flags: path.join(folder, `${part}.flags`),
});

/** What Anneal writes for one key. */
export const CACHED_CORPUS_FILES: OwnFiles = [
  'lock',
  { folder: 'tokens', holds: [FACTS_FILE, ...WRITTEN_TOKENIZER_FILES, /^(train|val)\.(bin|flags)$/] },
  { folder: UNFINISHED, holds: [UNFINISHED_FILE] },
];

/** The digest is that of the tokenizer, of each part's name and tokens, and then of any flags. */
function* digestedBytes(folder: string, hasFlags: boolean): Generator<Uint8Array | string> {
  yield* readChunks(path.join(folder, TOKENIZER_FILE));
  for (const part of PARTS) {
    yield part;
    yield* readChunks(partFiles(folder, part).tokens);
  }
  for (const part of hasFlags ? PARTS : []) yield* readChunks(partFiles(folder, part).flags);
}

function stampOf(folder: string): string {
  const files = [
    path.join(folder, TOKENIZER_FILE),
    ...PARTS.flatMap((part) => Object.values(partFiles(folder, part))),
  ];
  return files.map((file) => `${statIfPresent(file)?.size}@${statIfPresent(file)?.mtimeMs}`).join();
}

function matches(folder: string, facts: CorpusInfo): boolean {
  const width = arrayFor(facts.vocabSize).BYTES_PER_ELEMENT;
  const hasSize = (part: Part) =>
    statIfPresent(partFiles(folder, part).tokens)?.size === facts[part].tokens * width;
  return (
    PARTS.every(hasSize) &&
    (facts.stamp === stampOf(folder) ||
      orIfMissing(() => sha256(digestedBytes(folder, facts.hasFlags)), null) === facts.digest)
  );
}

/** Its files stay open for the life of the process. */
function corpusIn(folder: string, facts: CorpusInfo): Corpus {
  const [train, val] = PARTS.map((part) => {
    const { tokens, flags } = partFiles(folder, part);
    const files = {
      tokens: fs.openSync(tokens, 'r'),
      flags: facts.hasFlags ? fs.openSync(flags, 'r') : null,
    };
    return new TokenRange({ ...files, vocabSize: facts.vocabSize }, 0, facts[part].tokens);
  });
  return { facts, tokenizer: readTokenizer(folder), train, val };
}

/** A corpus from the cache, checked against its digest. Null if it is absent, or damaged, which `onDamage` is told. */
export function openCorpus(key: string, onDamage?: (note: string) => void): Corpus | null {
  const folder = corpusFolder(key);
  if (!fs.existsSync(folder)) return null;
  const facts = readIfIntact(path.join(folder, FACTS_FILE), CORPUS_FORMAT);
  if (facts && matches(folder, facts)) return corpusIn(folder, facts);
  onDamage?.(`The token cache ${folder} is damaged, so it has to be made again from the text.`);
  return null;
}

/** Raise it when a file of records can give other text than before, so that a new run does not get the old tokens. */
const RECORD_READER_VERSION = 2;

function corpusKey(files: Split<Source>, choice: TokenizerChoice): string {
  const describe = (source: Source) => {
    const stats = statIfPresent(source.path);
    const reader = source.format === 'text' ? [] : [RECORD_READER_VERSION];
    return [source, stats?.size, stats?.mtimeMs, stats?.ctimeMs, ...reader];
  };
  const { eos = false, ...rest } = choice;
  // The number counts changes to how a given tokenizer is applied.
  const tokenizer = rest.kind === 'given' ? [2, wholeTokenizerJson(rest.tokenizer)] : rest;
  const parts = [files.train.map(describe), files.val.map(describe), files.isMixed ?? false];
  return sha256([JSON.stringify([CORPUS_FORMAT.version, ...parts, tokenizer, eos])]).slice(0, 32);
}

/** Each block goes once it is copied, so the disk never holds the tokens twice. Any that a kill loses is encoded again. */
function joinBlocks(
  folder: string,
  part: Part,
  { blocks, layout }: TokenizedCorpus,
  names: string[],
  hash: Hash,
) {
  const sources: SourceCount[] = names.map((name) => ({ name, tokens: 0, bytes: 0 }));
  const files = partFiles(folder, part);
  function* tokens() {
    for (const file of blocks[part]) {
      const block = readBlock(file, layout);
      for (const count of block.counts) addCount(sources, count);
      hash.update(block.tokens);
      yield block.tokens;
      remove(file);
    }
  }
  function* flags() {
    for (const file of blocks[part]) yield readBlock(file, layout).flags;
  }
  if (layout.hasFlags) writeFlushed(files.flags, flags());
  hash.update(part);
  writeFlushed(files.tokens, tokens());
  return { tokens: sum(sources, (each) => each.tokens), bytes: sum(sources, (each) => each.bytes), sources };
}

function writeCorpus(folder: string, key: string, files: Split<Source>, tokenized: TokenizedCorpus): void {
  const { tokenizer, layout, notes } = tokenized;
  const described = tokenizerFiles(tokenizer);
  for (const [name, text] of Object.entries(described)) writeFlushed(path.join(folder, name), [text]);
  const hash = createHash('sha256').update(described[TOKENIZER_FILE]);
  const [train, val] = PARTS.map((part) => {
    const names = sectionsOf(files).flatMap((each) =>
      each.part === part ? each.files.map(nameOf).sort() : [],
    );
    return joinBlocks(folder, part, tokenized, [...new Set(names)], hash);
  });
  for (const part of layout.hasFlags ? PARTS : [])
    for (const chunk of readChunks(partFiles(folder, part).flags)) hash.update(chunk);
  const isLarge =
    (train.tokens + val.tokens) * arrayFor(layout.vocabSize).BYTES_PER_ELEMENT > MAX_REREAD_BYTES;
  const stamp = isLarge ? stampOf(folder) : undefined;
  const facts = { key, digest: hash.digest('hex'), ...layout, train, val, stamp, notes };
  writeRecord(path.join(folder, FACTS_FILE), CORPUS_FORMAT, facts);
}

/** Tokenizes the files unless the cache has them, going on from where any earlier attempt ended. */
export async function ensureCorpus(
  files: Split<Source>,
  given: TokenizerChoice,
  options: TokenizeOptions & { onDamage?: (note: string) => void },
): Promise<Corpus> {
  const choice = choiceForFiles(given, [...files.train, ...files.val]);
  const key = corpusKey(files, choice);
  const folder = corpusFolder(key);
  const unfinished = path.join(path.dirname(folder), UNFINISHED);
  return withLock(path.join(path.dirname(folder), 'lock'), async () => {
    const alias = corpusSchema.shape.key.safeParse(readTextIfPresent(aliasFile(key))).data;
    const cached = openCorpus(key, options.onDamage) ?? (alias && openCorpus(alias, options.onDamage));
    if (cached) return cached;
    remove(folder);
    removeStaging(path.dirname(folder));
    const tokenized = await tokenizeCorpus(unfinished, files, choice, options);
    await createFolderAtomically(folder, (staged) => writeCorpus(staged, key, files, tokenized));
    remove(unfinished);
    const corpus = corpusIn(folder, requireRecord(path.join(folder, FACTS_FILE), CORPUS_FORMAT));
    // A run that continues this one will ask for the same tokens, by the tokenizer that was just fitted.
    replaceFile(
      aliasFile(corpusKey(files, { kind: 'given', tokenizer: corpus.tokenizer, eos: choice.eos })),
      key,
    );
    return corpus;
  });
}
