/**
 * The lossless codec: an image for each byte of a value. Values are first rotated left by one bit, so that the sign
 * goes to the noise at the bottom, and an fp32 or bf16 exponent fills the top byte alone. Only that compresses.
 */

/** fp32 is most of what is packed, and a word at a time it is faster. */
function splitWords(words: Int32Array): Uint8Array[] {
  const first = Buffer.allocUnsafeSlow(words.length);
  const second = Buffer.allocUnsafeSlow(words.length);
  const third = Buffer.allocUnsafeSlow(words.length);
  const top = Buffer.allocUnsafeSlow(words.length);
  for (let i = 0; i < words.length; i++) {
    const rotated = (words[i] << 1) | (words[i] >>> 31);
    first[i] = rotated;
    second[i] = rotated >> 8;
    third[i] = rotated >> 16;
    top[i] = rotated >> 24;
  }
  return [first, second, third, top];
}

function joinWords([first, second, third, top]: Uint8Array[]): Uint8Array {
  const words = new Int32Array(top.length);
  for (let i = 0; i < words.length; i++)
    words[i] = (first[i] << 31) | (first[i] >> 1) | (second[i] << 7) | (third[i] << 15) | (top[i] << 23);
  return new Uint8Array(words.buffer);
}

export function splitPlanes(bytes: Uint8Array, width: number): Uint8Array[] {
  const count = bytes.length / width;
  if (width === 4 && bytes.byteOffset % 4 === 0)
    return splitWords(new Int32Array(bytes.buffer, bytes.byteOffset, count));
  return Array.from({ length: width }, (_, place) => {
    const plane = new Uint8Array(count);
    const below = (place + width - 1) % width;
    for (let i = 0, at = 0; i < count; i++, at += width)
      plane[i] = (bytes[at + place] << 1) | (bytes[at + below] >> 7);
    return plane;
  });
}

export function joinPlanes(planes: Uint8Array[]): Uint8Array {
  const width = planes.length;
  if (width === 4) return joinWords(planes);
  const bytes = new Uint8Array(width * planes[0].length);
  planes.forEach((plane, place) => {
    const above = planes[(place + 1) % width];
    for (let i = 0, at = place; i < plane.length; i++, at += width)
      bytes[at] = (plane[i] >> 1) | (above[i] << 7);
  });
  return bytes;
}

/** Rounds fp32 values to the 10 mantissa bits of fp16, in place, and keeps their range. */
export function roundMantissas(bytes: Uint8Array): Uint8Array {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let at = 0; at < bytes.length; at += 4) {
    const bits = view.getInt32(at, true);
    if ((bits & 0x7fffffff) < 0x7f000000) view.setInt32(at, (bits + 0x1000) & ~0x1fff, true);
  }
  return bytes;
}
