/** Tokenized corpora, cached in the workspace. Training reads windows of them straight from the disk. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { jsonText, readRecord, writeRecord, type RecordFormat } from '../formats/json-file.ts';
import { AnnealError } from '../system/errors.ts';
import {
  bytesOf,
  createFolderAtomically,
  readAt,
  readTextIfPresent,
  replaceFile,
  remove,
  removeStaging,
  sha256,
  statIfPresent,
  writeFlushed,
} from '../system/files.ts';
import { withLock } from '../system/lock.ts';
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

/** A corpus from the cache; null if it is absent or incomplete. Its files stay open for the life of the process. */
export function openCorpus(key: string): Corpus | null {
  const folder = corpusFolder(key);
  try {
    const facts = readRecord(path.join(folder, 'corpus.json'), CORPUS_FORMAT);
    if (!facts) return null;
    const width = arrayFor(facts.vocabSize).BYTES_PER_ELEMENT;
    const file = (part: 'train' | 'val') => path.join(folder, `${part}.bin`);
    if (
      (['train', 'val'] as const).some(
        (part) => statIfPresent(file(part))?.size !== facts[part].tokens * width,
      )
    )
      return null;
    const open = (part: 'train' | 'val') => new TokenFile(file(part), facts[part].tokens, facts.vocabSize);
    return {
      facts,
      tokenizer: readTokenizer(folder),
      train: open('train'),
      val: open('val'),
    };
  } catch (error) {
    if (error instanceof AnnealError) return null;
    throw error;
  }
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
  const tokenizerText = jsonText(tokenizer.toJson());
  const hash = createHash('sha256').update(tokenizerText);
  const writePart = (part: 'train' | 'val') => {
    const counts = { tokens: 0, bytes: 0 };
    function* chunks() {
      for (const { tokens, bytes } of encodeStream(tokenizer, fitted[part]())) {
        const chunk = bytesOf(new (arrayFor(tokenizer.vocabSize))(tokens));
        counts.tokens += tokens.length;
        counts.bytes += bytes;
        hash.update(chunk);
        yield chunk;
      }
    }
    hash.update(part);
    writeFlushed(path.join(folder, `${part}.bin`), chunks());
    return counts;
  };
  const [train, val] = [writePart('train'), writePart('val')];
  writeFlushed(path.join(folder, TOKENIZER_FILE), [tokenizerText]);
  const notes = [...reader.notes, ...fitted.notes];
  const facts = { key, digest: hash.digest('hex'), vocabSize: tokenizer.vocabSize, train, val, notes };
  writeRecord(path.join(folder, 'corpus.json'), CORPUS_FORMAT, facts);
}

/** Tokenizes the files unless the cache has them. `onProgress` may throw to cancel. */
export async function ensureCorpus(
  files: Split<Source>,
  choice: TokenizerChoice,
  onProgress: (fraction: number) => void,
): Promise<Corpus> {
  const key = corpusKey(files, choice);
  const folder = corpusFolder(key);
  return withLock(path.join(path.dirname(folder), 'lock'), async () => {
    const alias = readTextIfPresent(aliasFile(key));
    const cached = openCorpus(key) ?? (alias && openCorpus(alias));
    if (cached) return cached;
    remove(folder);
    removeStaging(path.dirname(folder));
    await createFolderAtomically(folder, (staged) => writeCorpus(staged, key, files, choice, onProgress));
    const corpus = openCorpus(key) as Corpus;
    // A run that continues this one will ask for the same tokens, by the tokenizer that was just fitted.
    replaceFile(aliasFile(corpusKey(files, { kind: 'given', tokenizer: corpus.tokenizer })), key);
    return corpus;
  });
}
