/**
 * The work on one shard of a corpus, as a thread does it. A shard is a large file, or a few small ones that follow one
 * another. What the work gives depends on the files alone, and not on which thread does it or how many share it.
 */
import fs from 'node:fs';
import { sum } from 'd3-array';
import { writeBlock, type BlockLayout } from './blocks.ts';
import { segmentEncoder, segmentsOf, type Encoded, type Segment } from './encode.ts';
import { lengthOf, textOf, type Piece } from './pieces.ts';
import { TextReader } from './reader.ts';
import { nameOf, ownPieces, type Section } from './sections.ts';
import { addToAlphabet, fittingText } from './tokenize.ts';
import { Alphabet } from './tokenizers/char.ts';
import type { Tokenizer } from './tokenizers/tokenizer.ts';

export interface Shard extends Section {
  /** As `lengthOf` counts. It is known once the shard is surveyed, which one that is cut must be. */
  length: number;
}

/** What is the same for all shards. */
export interface ShardContext {
  tokenizer: Tokenizer | null;
  eos: boolean;
  /** Gets the bytes of the shard's files that are read so far. */
  report: (bytes: number) => void;
}

export interface Survey {
  length: number;
  alphabet: string;
  /** In UTF-16 units, as a sample is measured. */
  pieceLengths: number[];
}

function* readShard(
  { files }: Shard,
  { eos, report }: ShardContext,
  reader = new TextReader(),
): Generator<Piece> {
  for (const piece of reader.pieces(files, eos)) {
    report(reader.bytesRead);
    yield piece;
  }
}

function survey(
  { shard, wantsAlphabet }: { shard: Shard; wantsAlphabet: boolean },
  context: ShardContext,
): Survey {
  const alphabet = new Alphabet();
  const pieceLengths: number[] = [];
  let length = 0;
  for (const { items } of readShard(shard, context)) {
    if (wantsAlphabet) addToAlphabet(alphabet, items, context.tokenizer);
    length += sum(items, lengthOf);
    pieceLengths.push(sum(items, (item) => textOf(item).length));
  }
  return { length, alphabet: alphabet.sorted().join(''), pieceLengths };
}

/** The text of the pieces with these numbers. */
function sample({ shard, pieces }: { shard: Shard; pieces: number[] }, context: ShardContext): string[] {
  const texts: string[] = [];
  let number = 0;
  for (const { items } of ownPieces(shard, readShard(shard, context), shard.length)) {
    if (number++ === pieces[texts.length]) texts.push(fittingText(items, null));
    if (texts.length === pieces.length) break;
  }
  return texts;
}

/** The places in `EncodeRequest.shared`: the first block that no thread has taken, and 1 once one has read to the end. */
const [NEXT_BLOCK, HAS_ENDED] = [0, 1];
export const newSharedState = (): Int32Array => new Int32Array(new SharedArrayBuffer(8));

export interface EncodeRequest {
  shard: Shard;
  /** Whether a text runs on into it from the shard before, and the shard into which its own runs on. */
  hasPrevious: boolean;
  next: Shard | null;
  /** A block's file is this with its number. */
  prefix: string;
  blockLength: number;
  layout: BlockLayout;
  shared: Int32Array;
}

export interface EncodedShard {
  blocks: number;
  notes: string[];
}

/** A word may run on from one file into the next, so a shard's text up to its first safe cut is left to the one before. */
function* ownSegments(request: EncodeRequest, context: ShardContext, reader: TextReader): Generator<Segment> {
  const { shard, hasPrevious, next } = request;
  const tokenizer = context.tokenizer as Tokenizer;
  let [held, isFirst]: [Segment | undefined, boolean] = [undefined, true];
  for (const segment of segmentsOf(
    tokenizer,
    ownPieces(shard, readShard(shard, context, reader), shard.length),
  )) {
    if (held) yield held;
    if (!(isFirst && hasPrevious && typeof segment.item === 'string')) held = segment;
    isFirst = false;
  }
  const [head] = next ? segmentsOf(tokenizer, new TextReader().pieces(next.files, false)) : [];
  if (typeof head?.item !== 'string') return yield* held ? [held] : [];
  if (typeof held?.item !== 'string') return yield* held ? [held, head] : [head];
  yield { ...head, item: held.item + head.item, continues: held.continues };
}

/**
 * Any number of threads may do this for one shard at once. Each reads it from its start, and encodes those blocks that it
 * is the first to reach and that an earlier attempt has not left. Null if another thread got to the end first.
 */
function encode(request: EncodeRequest, context: ShardContext): EncodedShard | null {
  const { prefix, blockLength, layout, shared } = request;
  if (Atomics.load(shared, HAS_ENDED)) return null;
  const reader = new TextReader();
  const encodeSegment = segmentEncoder(context.tokenizer as Tokenizer, context.eos);
  let [blocks, room] = [0, 0];
  let parts: (Encoded & { name: string })[] | null = null;
  const finishBlock = () => parts && writeBlock(`${prefix}${blocks - 1}`, parts, layout);
  for (const segment of ownSegments(request, context, reader)) {
    if (room <= 0) {
      finishBlock();
      if (Atomics.load(shared, HAS_ENDED)) return null;
      const isTaken = Atomics.compareExchange(shared, NEXT_BLOCK, blocks, blocks + 1) === blocks;
      parts = isTaken && !fs.existsSync(`${prefix}${blocks}`) ? [] : null;
      [blocks, room] = [blocks + 1, blockLength];
    }
    const { item, source } = segment;
    // A short record costs more memory than its characters do.
    room -= 32 + (ArrayBuffer.isView(item) ? item : textOf(item)).length;
    parts?.push({ ...encodeSegment(segment), name: nameOf(source) });
  }
  finishBlock();
  Atomics.store(shared, HAS_ENDED, 1);
  return { blocks, notes: reader.notes };
}

export const SHARD_TASKS = { survey, sample, encode };
