/**
 * Tokenizes a corpus into blocks, in up to three passes over its shards: a survey of the text, a sample of it to learn
 * merges from, and the encoding. What each has done is kept in a folder, from which a later attempt goes on.
 */
import fs from 'node:fs';
import path from 'node:path';
import { range, sum } from 'd3-array';
import { readTextIfPresent, removeStaging, replaceFile } from '../system/files.ts';
import type { BlockLayout } from './blocks.ts';
import { limitNotes } from './reader.ts';
import { sectionsOf, type Part, type Section } from './sections.ts';
import { runPass, type Pass, type TaskName } from './shard-threads.ts';
import { newSharedState, type EncodedShard, type EncodeRequest, type Shard, type Survey } from './shards.ts';
import type { Source } from './source.ts';
import { trainingCharacters, type Split } from './split.ts';
import { evenSampler, fitTokenizer, needsAlphabet, type Fitted, type TokenizerChoice } from './tokenize.ts';
import { Alphabet } from './tokenizers/char.ts';
import { tokenizerFromJson, wholeTokenizerJson } from './tokenizers/tokenizer-file.ts';

/** The names in the folder. */
export const UNFINISHED_FILE = /^(survey-\d+|fitted|shard-\d+|block-\d+-\d+)$/;

export interface TokenizeOptions {
  /** The most that work at once. */
  threads: number;
  /** It may throw to cancel. */
  onProgress: (fraction: number) => void;
  /** Small files are joined into shards of so many bytes, and a block has about so many characters. */
  sizes?: { shard: number; block: number };
}

const SIZES = { shard: 1 << 24, block: 1 << 21 };
/** Of the time that each pass takes for a byte. */
const COSTS = { survey: 1, sample: 1, encode: 5 };

const bytesOf = ({ files }: Pick<Section, 'files'>) => sum(files, (file) => file.bytes);

function shardsOf(section: Section, shardBytes: number): Shard[] {
  const shards: Shard[] = [];
  let room = 0;
  for (const file of section.files) {
    if (room <= 0) [, room] = [shards.push({ ...section, files: [], length: 0 }), shardBytes];
    shards[shards.length - 1].files.push(file);
    room -= file.bytes;
  }
  return shards;
}

class Tokenizing {
  readonly shards: Shard[];
  private readonly sections: Shard[][];
  private readonly folder: string;
  private readonly choice: TokenizerChoice;
  private readonly options: Required<TokenizeOptions>;
  /** For each pass, the bytes that it has read of each shard that it is to read. */
  private readonly read: Record<TaskName, Map<Shard, number>>;
  private readonly work = { done: 0, all: 0 };

  constructor(folder: string, files: Split<Source>, choice: TokenizerChoice, options: TokenizeOptions) {
    [this.folder, this.choice, this.options] = [folder, choice, { sizes: SIZES, ...options }];
    this.sections = sectionsOf(files).map((section) => shardsOf(section, this.options.sizes.shard));
    this.shards = this.sections.flat();
    const toRead = (task: TaskName, isRead: (shard: Shard) => boolean) => {
      this.work.all += COSTS[task] * sum(this.shards.filter(isRead), bytesOf);
      return new Map(this.shards.filter(isRead).map((shard) => [shard, 0]));
    };
    const isSampled = (shard: Shard) => choice.kind === 'bpe' && shard.part === 'train';
    const hasText = ({ files }: Shard) => files.some(({ format }) => format !== 'tokens');
    this.read = {
      survey: toRead('survey', (shard) =>
        shard.isCut
          ? shard.part === 'train' || shard.files[0].isCut === true
          : isSampled(shard) || (needsAlphabet(choice) && hasText(shard)),
      ),
      sample: toRead('sample', isSampled),
      encode: toRead('encode', () => true),
    };
  }

  private fileOf(name: string, shard?: Shard): string {
    return path.join(this.folder, shard ? `${name}-${this.shards.indexOf(shard)}` : name);
  }

  private kept<Value>(name: string, shard?: Shard): Value | null {
    return JSON.parse(readTextIfPresent(this.fileOf(name, shard)) ?? 'null') as Value | null;
  }

  private advance(task: TaskName, shard: Shard, bytes: number): void {
    const before = this.read[task].get(shard) ?? 0;
    this.read[task].set(shard, Math.max(before, bytes));
    this.work.done += COSTS[task] * Math.max(0, bytes - before);
  }

  /** The pass's shards that have no request are done already. */
  private run<Name extends TaskName>(pass: Omit<Pass<Name>, 'eos' | 'onProgress'>): Promise<void> {
    const { task, requests, onResult } = pass;
    const asked = new Set(requests.map(({ shard }) => shard));
    for (const shard of this.read[task].keys())
      if (!asked.has(shard)) this.advance(task, shard, bytesOf(shard));
    const { threads, sizes, onProgress } = this.options;
    // Starting a thread takes longer than a block does.
    const count = Math.min(threads, Math.ceil(sum(asked, bytesOf) / sizes.block));
    return runPass<Name>(
      {
        ...pass,
        eos: this.choice.eos ?? false,
        onProgress: ({ shard }, bytes) => {
          this.advance(task, shard, bytes);
          onProgress(Math.min(1, this.work.done / this.work.all));
        },
        onResult: (request, result) => {
          if (result !== null) this.advance(task, request.shard, bytesOf(request.shard));
          onResult(request, result);
        },
      },
      Math.max(1, count),
    );
  }

  async survey(): Promise<void> {
    const { choice } = this;
    const shards = [...this.read.survey.keys()];
    await this.run({
      task: 'survey',
      tokenizer: choice.kind === 'given' && needsAlphabet(choice) ? choice.tokenizer : null,
      requests: shards.flatMap((shard) =>
        this.kept('survey', shard) ? [] : { shard, wantsAlphabet: needsAlphabet(choice) },
      ),
      onResult: ({ shard }, survey) => replaceFile(this.fileOf('survey', shard), JSON.stringify(survey)),
    });
    const lengths = new Map(shards.map((shard) => [shard.files[0], this.surveyOf(shard).length]));
    for (const shard of this.shards) shard.length = lengths.get(shard.files[0]) ?? 0;
  }

  private surveyOf(shard: Shard): Survey {
    return this.kept('survey', shard) as Survey;
  }

  private async sample(): Promise<string[]> {
    const shards = [...this.read.sample.keys()];
    const isTaken = evenSampler(
      sum(shards, ({ isCut, length }) => (isCut ? trainingCharacters(length) : length)),
    );
    const requests = shards
      .map((shard) => {
        const { pieceLengths } = this.surveyOf(shard);
        return { shard, pieces: range(pieceLengths.length).filter((piece) => isTaken(pieceLengths[piece])) };
      })
      .filter(({ pieces }) => pieces.length > 0);
    const texts = new Map<Shard, string[]>();
    await this.run({
      task: 'sample',
      tokenizer: null,
      requests,
      onResult: ({ shard }, each) => texts.set(shard, each),
    });
    return shards.flatMap((shard) => texts.get(shard) ?? []);
  }

  async fit(): Promise<Fitted> {
    const kept = this.kept<{ tokenizer: object; notes: string[] }>('fitted');
    if (kept) {
      for (const shard of this.read.sample.keys()) this.advance('sample', shard, bytesOf(shard));
      return { ...kept, tokenizer: tokenizerFromJson(kept.tokenizer) };
    }
    const alphabet = new Alphabet();
    for (const shard of this.read.survey.keys()) alphabet.add(this.surveyOf(shard).alphabet);
    const files = this.shards.flatMap((shard) => shard.files);
    const fitted = fitTokenizer(this.choice, alphabet.sorted(), await this.sample(), files);
    if (this.choice.kind === 'bpe')
      replaceFile(
        this.fileOf('fitted'),
        JSON.stringify({ ...fitted, tokenizer: wholeTokenizerJson(fitted.tokenizer) }),
      );
    return fitted;
  }

  /** Null until all of them are there. */
  blocksOf(shard: Shard): { files: string[]; notes: string[] } | null {
    const encoded = this.kept<EncodedShard>('shard', shard);
    const files = range(encoded?.blocks ?? 0).map((block) => `${this.fileOf('block', shard)}-${block}`);
    return encoded && files.every((file) => fs.existsSync(file)) ? { files, notes: encoded.notes } : null;
  }

  async encode({ tokenizer }: Fitted, layout: BlockLayout): Promise<void> {
    const { threads, sizes } = this.options;
    const runsOn = !this.choice.eos;
    const requests = this.sections
      .flatMap((shards) =>
        shards.map((shard, at): EncodeRequest => {
          const [hasPrevious, next] = [runsOn && at > 0, (runsOn && shards[at + 1]) || null];
          const prefix = `${this.fileOf('block', shard)}-`;
          return {
            shard,
            hasPrevious,
            next,
            prefix,
            blockLength: sizes.block,
            layout,
            shared: newSharedState(),
          };
        }),
      )
      .filter(({ shard }) => !this.blocksOf(shard))
      .sort((a, b) => bytesOf(b.shard) - bytesOf(a.shard));
    // Once every shard is begun, the threads that are free join those that are not.
    const joining = range(threads - 1).flatMap((round) =>
      requests.filter(({ shard }) => bytesOf(shard) > (round + 1) * sizes.block),
    );
    await this.run({
      task: 'encode',
      tokenizer,
      requests: [...requests, ...joining],
      onResult: ({ shard }, encoded) =>
        encoded && replaceFile(this.fileOf('shard', shard), JSON.stringify(encoded)),
    });
  }
}

export interface TokenizedCorpus extends Fitted {
  layout: BlockLayout;
  /** The files of the blocks, in order. */
  blocks: Record<Part, string[]>;
}

/** The caller must be the only one to use `folder`. */
export async function tokenizeCorpus(
  folder: string,
  files: Split<Source>,
  choice: TokenizerChoice,
  options: TokenizeOptions,
): Promise<TokenizedCorpus> {
  fs.mkdirSync(folder, { recursive: true });
  removeStaging(folder);
  const tokenizing = new Tokenizing(folder, files, choice, options);
  await tokenizing.survey();
  const fitted = await tokenizing.fit();
  const hasFlags = [...files.train, ...files.val].some(({ chats }) => chats);
  const layout = { vocabSize: fitted.tokenizer.vocabSize, hasFlags };
  await tokenizing.encode(fitted, layout);
  const encoded = tokenizing.shards.map((shard) => ({ part: shard.part, ...tokenizing.blocksOf(shard) }));
  const blocksOf = (part: Part) => encoded.flatMap((shard) => (shard.part === part && shard.files) || []);
  return {
    tokenizer: fitted.tokenizer,
    notes: [...limitNotes(encoded.flatMap(({ notes = [] }) => notes)), ...fitted.notes],
    layout,
    blocks: { train: blocksOf('train'), val: blocksOf('val') },
  };
}
