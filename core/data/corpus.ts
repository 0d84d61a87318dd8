/** Tokenized corpora, cached in the workspace. Training reads windows of them straight from the disk. */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import {
  jsonText,
  readIfIntact,
  requireRecord,
  writeRecord,
  type RecordFormat,
} from '../formats/json-file.ts';
import {
  bytesOf,
  createFolderAtomically,
  orIfMissing,
  readAt,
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
import { TextReader } from './reader.ts';
import type { Source } from './sources.ts';
import type { Split } from './split.ts';
import { fitTokenizer, type TextStream, type TokenizerChoice } from './tokenize.ts';
import { encodeStream } from './tokenizers/streaming.ts';
import type { Tokenizer } from './tokenizers/tokenizer.ts';
import { readTokenizer, TOKENIZER_FILE } from './tokenizers/tokenizer-file.ts';

const partSchema = z.object({ tokens: z.number(), bytes: z.number() });
export const corpusSchema = z.object({
  /** Names the cache entry. It follows from the files' paths, sizes and times, and from the tokenizer's settings. */
  key: z.string().regex(/^[0-9a-f]+$/),
  /** Of the tokenizer and the tokens. It tells whether text that was tokenized again is still the same. */
  digest: z.string(),
  vocabSize: z.number(),
  train: partSchema,
  val: partSchema,
  notes: z.array(z.string()),
});
export type CorpusInfo = z.infer<typeof corpusSchema>;
const CORPUS_FORMAT: RecordFormat<CorpusInfo> = { version: 1, schema: corpusSchema };

const arrayFor = (vocabSize: number) => (vocabSize > 65536 ? Uint32Array : Uint16Array);

export class TokenFile {
  readonly length: number;
  private readonly descriptor: number;
  private readonly array: ReturnType<typeof arrayFor>;

  constructor(file: string, length: number, vocabSize: number) {
    this.descriptor = fs.openSync(file, 'r');
    this.length = length;
    this.array = arrayFor(vocabSize);
  }

  read(start: number, count: number): Uint16Array | Uint32Array {
    const width = this.array.BYTES_PER_ELEMENT;
    return new this.array(readAt(this.descriptor, start * width, count * width).buffer as ArrayBuffer);
  }
}

export interface Corpus {
  facts: CorpusInfo;
  tokenizer: Tokenizer;
  train: TokenFile;
  val: TokenFile;
}

const corpusFolder = (key: string) => workspacePath('cache', 'corpora', key, 'tokens');

const aliasFile = (key: string) => workspacePath('cache', 'corpora', `${key}.alias`);

const PARTS = ['train', 'val'] as const;
const FACTS_FILE = 'corpus.json';
const tokensFile = (folder: string, part: string) => path.join(folder, `${part}.bin`);

/** What Anneal writes for one key. */
export const CACHED_CORPUS_FILES: OwnFiles = [
  'lock',
  { folder: 'tokens', holds: [FACTS_FILE, TOKENIZER_FILE, ...PARTS.map((part) => `${part}.bin`)] },
];

/** What `digest` is the hash of. */
function* digestedBytes(folder: string): Generator<Uint8Array | string> {
  yield* readChunks(path.join(folder, TOKENIZER_FILE));
  for (const part of PARTS) {
    yield part;
    yield* readChunks(tokensFile(folder, part));
  }
}

function matches(folder: string, facts: CorpusInfo): boolean {
  const width = arrayFor(facts.vocabSize).BYTES_PER_ELEMENT;
  return (
    PARTS.every((part) => statIfPresent(tokensFile(folder, part))?.size === facts[part].tokens * width) &&
    orIfMissing(() => sha256(digestedBytes(folder)), null) === facts.digest
  );
}

/** Its files stay open for the life of the process. */
function corpusIn(folder: string, facts: CorpusInfo): Corpus {
  const [train, val] = PARTS.map(
    (part) => new TokenFile(tokensFile(folder, part), facts[part].tokens, facts.vocabSize),
  );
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
  // The number counts changes to how a given tokenizer is applied.
  const tokenizer = choice.kind === 'given' ? [2, choice.tokenizer.toJson()] : choice;
  const identity = [CORPUS_FORMAT.version, files.train.map(describe), files.val.map(describe), tokenizer];
  return sha256([JSON.stringify(identity)]).slice(0, 32);
}

function writeCorpus(
  folder: string,
  key: string,
  files: Split<Source>,
  choice: TokenizerChoice,
  onProgress: (fraction: number) => void,
) {
  const reader = new TextReader();
  const size = (sources: Source[]) => sources.reduce((total, source) => total + source.bytes, 0);
  const single = files.val.length === 0;
  const passes = 2 + Number(choice.kind === 'bpe') + Number(single);
  const work = passes * size(files.train) + 2 * size(files.val);
  const textOf = (sources: Source[]): TextStream =>
    function* () {
      for (const piece of reader.read(sources)) {
        onProgress(Math.min(1, reader.bytesRead / work));
        yield piece;
      }
    };

  const fitted = fitTokenizer(textOf(files.train), single ? null : textOf(files.val), choice);
  const { tokenizer } = fitted;
  const writePart = (part: 'train' | 'val') => {
    const counts = { tokens: 0, bytes: 0 };
    function* chunks() {
      for (const { tokens, bytes } of encodeStream(tokenizer, fitted[part]())) {
        const chunk = bytesOf(new (arrayFor(tokenizer.vocabSize))(tokens));
        counts.tokens += tokens.length;
        counts.bytes += bytes;
        yield chunk;
      }
    }
    writeFlushed(tokensFile(folder, part), chunks());
    return counts;
  };
  const [train, val] = [writePart('train'), writePart('val')];
  writeFlushed(path.join(folder, TOKENIZER_FILE), [jsonText(tokenizer.toJson())]);
  const notes = [...reader.notes, ...fitted.notes];
  const digest = sha256(digestedBytes(folder));
  const facts = { key, digest, vocabSize: tokenizer.vocabSize, train, val, notes };
  writeRecord(path.join(folder, FACTS_FILE), CORPUS_FORMAT, facts);
}

/** Tokenizes the files unless the cache has them. `onProgress` may throw to cancel. */
export async function ensureCorpus(
  files: Split<Source>,
  choice: TokenizerChoice,
  onProgress: (fraction: number) => void,
  onDamage?: (note: string) => void,
): Promise<Corpus> {
  const key = corpusKey(files, choice);
  const folder = corpusFolder(key);
  return withLock(path.join(path.dirname(folder), 'lock'), async () => {
    const alias = corpusSchema.shape.key.safeParse(readTextIfPresent(aliasFile(key))).data;
    const cached = openCorpus(key, onDamage) ?? (alias && openCorpus(alias, onDamage));
    if (cached) return cached;
    remove(folder);
    removeStaging(path.dirname(folder));
    await createFolderAtomically(folder, (staged) => writeCorpus(staged, key, files, choice, onProgress));
    const corpus = corpusIn(folder, requireRecord(path.join(folder, FACTS_FILE), CORPUS_FORMAT));
    // A run that continues this one will ask for the same tokens, by the tokenizer that was just fitted.
    replaceFile(aliasFile(corpusKey(files, { kind: 'given', tokenizer: corpus.tokenizer })), key);
    return corpus;
  });
}
