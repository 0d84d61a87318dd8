/** Walks the fields of a protocol buffer in place, without a schema and without allocating. */

export const [VARINT, FIXED64, BYTES, FIXED32] = [0, 1, 2, 5];

/** How a field opens on the wire. */
export const fieldKey = (field: number, wireType: number): number => field * 8 + wireType;

export class MalformedMessage extends Error {}
// One instance, because a file may hold millions, and a stack trace is slow to make.
const MALFORMED = new MalformedMessage('The bytes are not a protocol buffer.');

export class Wire {
  readonly bytes: Buffer;
  readonly view: DataView;
  /** Where the next field starts. */
  at = 0;
  /** The value of the field that `next` passed lies from here to `at`. */
  start = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Passes one field of a message that ends at `end`, and returns its key. */
  next(end: number): number {
    const key = this.length(end);
    const wireType = key & 7;
    const length = wireType === BYTES ? this.length(end) : 0;
    this.start = this.at;
    if (wireType === BYTES) this.at += length;
    else if (wireType === VARINT) this.length(end);
    else if (wireType === FIXED64) this.at += 8;
    else if (wireType === FIXED32) this.at += 4;
    else throw MALFORMED;
    if (this.at > end || key < 8) throw MALFORMED;
    return key;
  }

  /** Passes a varint that is not negative. */
  length(end: number): number {
    let value = 0;
    for (let scale = 1; this.at < end && scale < 2 ** 70; scale *= 128) {
      const byte = this.bytes[this.at++];
      if (byte < 128) return value + byte * scale;
      value += (byte - 128) * scale;
    }
    throw MALFORMED;
  }

  /** The 64-bit varint at `start`, rounded once to a double. */
  integer(isSigned = true): number {
    let low = 0;
    let high = 0;
    for (let at = this.start, shift = 0; at < this.at && shift < 64; shift += 7) {
      const byte = this.bytes[at++];
      if (shift < 32) low |= (byte & 127) << shift;
      if (shift === 28) high = (byte & 127) >> 4;
      else if (shift > 32) high |= (byte & 127) << (shift - 32);
      if (byte < 128) break;
    }
    return (isSigned ? high : high >>> 0) * 2 ** 32 + (low >>> 0);
  }

  double(): number {
    return this.view.getFloat64(this.start, true);
  }

  float(): number {
    return this.view.getFloat32(this.start, true);
  }

  text(): string {
    return this.bytes.toString('utf8', this.start, this.at);
  }

  /** Goes back into the message that `next` passed, and returns its end. */
  enter(): number {
    const end = this.at;
    this.at = this.start;
    return end;
  }

  /** Goes into the message that `next` passed, and passes its first field with this key. False if it has none. */
  find(key: number): boolean {
    for (const end = this.enter(); this.at < end;) if (this.next(end) === key) return true;
    return false;
  }

  /** Makes these bytes the field that was passed last. */
  select(start: number, end: number): this {
    this.start = start;
    this.at = end;
    return this;
  }
}
