/**
 * TFRecord files, as they grow. A record is its length (8 bytes), that length's checksum (4), its data, and the data's
 * checksum (4). After damage, the reading goes on at the next place where both checksums hold.
 */
import fs from 'node:fs';
import { refusal } from '../system/errors.ts';
import { readAt, withOpenFile } from '../system/files.ts';
import { crc32c } from './crc32c.ts';
import { Wire } from './protobuf.ts';

const [HEADER_BYTES, FOOTER_BYTES] = [12, 4];
/** A larger record is never in memory whole. */
export const MAX_SMALL_RECORD_BYTES = 1 << 18;
const WINDOW_BYTES = 1 << 20;
/** Reads grow from this size, and start again after a large record, since the next may be large too. */
const FIRST_READ_BYTES = 1 << 14;
/** So much may be checked in vain, besides a few times the file's size. */
const MAX_WASTED_BYTES = 1 << 26;

export const maskedCrc = (crc: number): number => (((crc >>> 15) | (crc << 17)) + 0xa282ead8) | 0;

export interface LargeRecord {
  length: number;
  read(from: number, length: number): Buffer;
}

export interface RecordVisitor {
  /** The record is the field that `wire` passed last, and is gone after the call. */
  visit(wire: Wire, position: number): void;
  /** The parts of a large record that are wanted, as a record. With null, the rest is neither read nor checked. */
  shorten(record: LargeRecord): Buffer | null;
  /** Damage at the end of a file that grows is told of again in the next reading. */
  damaged(position: number, isLast: boolean): void;
}

/** The part of a file that is in memory. */
class Window {
  readonly wire: Wire;
  readonly descriptor: number;
  size: number;
  private start = 0;
  private end = 0;

  constructor(descriptor: number, offset: number) {
    this.descriptor = descriptor;
    this.size = fs.fstatSync(descriptor).size;
    this.wire = new Wire(Buffer.allocUnsafe(Math.max(0, Math.min(WINDOW_BYTES, this.size - offset))));
  }

  /** Where these bytes of the file are in `wire`; -1 if the file ends sooner. */
  load(position: number, length: number): number {
    if (position >= this.start && position + length <= this.end) return position - this.start;
    if (position + length > this.size) return -1;
    const { bytes } = this.wire;
    const ahead = position > this.end ? 0 : 4 * (this.end - this.start);
    const wanted = Math.min(Math.max(length, ahead, FIRST_READ_BYTES), bytes.length, this.size - position);
    let filled = 0;
    for (let count = 1; count > 0 && filled < wanted; filled += count)
      count = fs.readSync(this.descriptor, bytes, filled, wanted - filled, position + filled);
    [this.start, this.end] = [position, position + filled];
    if (filled < wanted) this.size = this.end;
    return filled < length ? -1 : 0;
  }

  /** Whether the bytes are followed by their checksum. */
  isIntact(position: number, length: number): boolean {
    const { view } = this.wire;
    let crc = 0;
    for (let done = 0; done < length; done += MAX_SMALL_RECORD_BYTES) {
      const count = Math.min(MAX_SMALL_RECORD_BYTES, length - done);
      const at = this.load(position + done, count);
      if (at < 0) return false;
      crc = crc32c(view, at, at + count, crc);
    }
    const at = this.load(position + length, FOOTER_BYTES);
    return at >= 0 && view.getInt32(at, true) === maskedCrc(crc);
  }
}

/** The length of the record whose header is here; -1 if it is no header. */
function lengthAt(view: DataView, at: number): number {
  const isHeader =
    view.getInt32(at + 4, true) === 0 && view.getInt32(at + 8, true) === maskedCrc(crc32c(view, at, at + 8));
  return isHeader ? view.getUint32(at, true) : -1;
}

/** What to visit of a large record: nothing if it is not wanted, and false if it is damaged. */
function takeLarge(
  window: Window,
  data: number,
  length: number,
  visitor: RecordVisitor,
): Wire | null | false {
  const read = (from: number, count: number) => readAt(window.descriptor, data + from, count);
  const short = visitor.shorten({ length, read });
  // A record that was cut short claims the records that were appended later, and then ends at no header.
  const next = read(length + FOOTER_BYTES, HEADER_BYTES);
  if (!short && next.length === HEADER_BYTES && lengthAt(new Wire(next).view, 0) >= 0) return null;
  return window.isIntact(data, length) && short && new Wire(short).select(0, short.length);
}

/** Visits the records from `offset`, and returns where to go on. */
export function readRecords(
  file: string,
  offset: number,
  isFinished: boolean,
  visitor: RecordVisitor,
): number {
  return withOpenFile(file, 'r', (descriptor) => {
    const window = new Window(descriptor, offset);
    const { wire } = window;
    let position = offset;
    let damagedAt = -1;
    let wastedBytes = 0;
    for (let at; (at = window.load(position, HEADER_BYTES)) >= 0;) {
      const length = lengthAt(wire.view, at);
      const end = position + HEADER_BYTES + length + FOOTER_BYTES;
      if (length >= 0 && end > window.size && !isFinished) break;
      let record: Wire | null | false = false;
      if (length >= 0 && end <= window.size) {
        if (length > MAX_SMALL_RECORD_BYTES)
          record = takeLarge(window, position + HEADER_BYTES, length, visitor);
        else if ((at = window.load(position, end - position)) >= 0) {
          const data = at + HEADER_BYTES;
          const crc = maskedCrc(crc32c(wire.view, data, data + length));
          record = wire.view.getInt32(data + length, true) === crc && wire.select(data, data + length);
        }
        if (record === false && (wastedBytes += length) > MAX_WASTED_BYTES + 4 * window.size)
          throw refusal(
            'damaged-log',
            `${file} has too many damaged records to read.`,
            'Copy the file again.',
          );
      }
      if (record === false) {
        if (damagedAt < 0) damagedAt = position;
        position++;
        continue;
      }
      if (damagedAt >= 0) visitor.damaged(damagedAt, false);
      damagedAt = -1;
      if (record) visitor.visit(record, position);
      position = end;
    }
    const stop = damagedAt < 0 ? position : damagedAt;
    // A network disk may show zeros for a while in the place of new bytes, so damage at the end is read again.
    if (!isFinished && position - stop < WINDOW_BYTES) {
      if (damagedAt >= 0 && readAt(descriptor, window.size - FOOTER_BYTES, FOOTER_BYTES).some(Boolean))
        visitor.damaged(damagedAt, false);
      return stop;
    }
    if (stop < window.size) visitor.damaged(stop, isFinished);
    return isFinished ? Math.max(offset, window.size) : position;
  });
}
