/** Reads a binary format from front to back, without holding the file. Numbers are little-endian. */
import { readSlice } from '../system/files.ts';

const WINDOW_BYTES = 1 << 16;

/** What is wrong with a file, in words that complete "FILE is not a whole … file: ". */
export class FormatFault extends Error {}

export class Cursor {
  position = 0;
  readonly end: number;
  private readonly read: (position: number, length: number) => Buffer;
  private window: Buffer = Buffer.alloc(0);
  private windowStart = 0;

  private constructor(read: Cursor['read'], end: number) {
    this.read = read;
    this.end = end;
  }

  static inFile(file: string, fileBytes: number): Cursor {
    return new Cursor((position, length) => readSlice(file, position, length), fileBytes);
  }

  static inBytes(bytes: Buffer): Cursor {
    return new Cursor((position, length) => bytes.subarray(position, position + length), bytes.length);
  }

  skip(length: number): void {
    if (length < 0 || length > this.end - this.position) throw new FormatFault('it is cut off');
    this.position += length;
  }

  bytes(length: number): Buffer {
    const start = this.position;
    this.skip(length);
    if (start < this.windowStart || this.position > this.windowStart + this.window.length)
      [this.window, this.windowStart] = [this.read(start, Math.max(length, WINDOW_BYTES)), start];
    const bytes = this.window.subarray(start - this.windowStart, this.position - this.windowStart);
    if (bytes.length < length) throw new FormatFault('it is cut off');
    return bytes;
  }

  /** Of 1, 2, 4 or 8 bytes. */
  unsigned(width: number): number {
    return width === 8 ? Number(this.bytes(8).readBigUInt64LE()) : this.bytes(width).readUIntLE(0, width);
  }
}
