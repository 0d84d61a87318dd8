/** A stretch of a cached corpus, from which windows are read straight from the disk. */
import { readAt } from '../system/files.ts';
import { arrayFor } from './blocks.ts';
import { COUNTS, STARTS } from './encode.ts';
import type { TokenArray } from './token-files.ts';

/** The descriptors of a part's files. Only a corpus with chats has flags. */
export interface PartFiles {
  tokens: number;
  flags: number | null;
  vocabSize: number;
}

const SCAN_TOKENS = 1 << 12;

export class TokenRange {
  readonly length: number;
  private readonly first: number;
  private readonly files: PartFiles;

  constructor(files: PartFiles, first: number, length: number) {
    [this.files, this.first, this.length] = [files, first, length];
  }

  slice(first: number, length: number): TokenRange {
    return new TokenRange(this.files, this.first + first, length);
  }

  private readBytes(descriptor: number, width: number, start: number, count: number): Buffer {
    return readAt(descriptor, (this.first + start) * width, Math.min(count, this.length - start) * width);
  }

  /** Fewer at the end of the range. */
  read(start: number, count: number): TokenArray {
    const array = arrayFor(this.files.vocabSize);
    return new array(
      this.readBytes(this.files.tokens, array.BYTES_PER_ELEMENT, start, count).buffer as ArrayBuffer,
    );
  }

  /** Whether the corpus has any, in this range or elsewhere. */
  get hasChats(): boolean {
    return this.files.flags !== null;
  }

  private flags(start: number, count: number): Uint8Array | null {
    return this.files.flags === null ? null : this.readBytes(this.files.flags, 1, start, count);
  }

  /** 1 for each token that counts in the loss. Null where all do. */
  counts(start: number, count: number): Uint8Array | null {
    return this.flags(start, count)?.map((flags) => flags & COUNTS) ?? null;
  }

  /** In plain text, a window starts anywhere. A chat is cut into windows from its first token, so that its prompt is seen. */
  windowStart(position: number, length: number): number {
    for (let end = position + 1; this.hasChats && end > 0; end -= SCAN_TOKENS) {
      const start = Math.max(0, end - SCAN_TOKENS);
      const found = this.flags(start, end - start)?.findLastIndex((flags) => flags & STARTS) ?? -1;
      if (found >= 0) return position - ((position - start - found) % length);
    }
    return position;
  }

  /** The first token from `position` on that counts in the loss. */
  nextCounted(position: number): number | null {
    for (let start = position; start < this.length; start += SCAN_TOKENS) {
      const found = this.counts(start, SCAN_TOKENS)?.indexOf(1) ?? 0;
      if (found >= 0) return start + found;
    }
    return null;
  }
}
