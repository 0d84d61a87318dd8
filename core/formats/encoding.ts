/** Turns the bytes of a user's file into text with LF line ends, and tells text from binary. */
import { isAscii, isUtf8 } from 'node:buffer';
import fs from 'node:fs';
import iconv from 'iconv-lite';
import { refusal } from '../system/errors.ts';
import { readSlice } from '../system/files.ts';
import { readContent, readContentStart } from './compressed.ts';

export const HEAD_BYTES = 1 << 16;

// UTF-32's little-endian mark starts with UTF-16's, so it comes first.
const BYTE_ORDER_MARKS = Object.entries({
  'utf-32le': 'fffe0000',
  'utf-32be': '0000feff',
  'utf-8': 'efbbbf',
  'utf-16le': 'fffe',
  'utf-16be': 'feff',
});

/** Formats that can begin with enough plain characters to pass for text. */
const BINARY_SIGNATURE = /^(%PDF-\d|GIF8[79]a|.PNG\r\n|\xff\xd8\xff|\{\\rtf)/s;

const countMatches = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;

/** Every line end as LF, and no half of a surrogate pair. */
export function normalizeText(text: string): string {
  return (text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text).toWellFormed();
}

/**
 * The one place where bytes become text. It uses iconv-lite because WHATWG's decoders have no UTF-32, and lack
 * encodings that stored runs may name, such as cp850 and cp932.
 */
export function* decodeChunks(chunks: Iterable<Buffer>, encoding: string): Generator<string> {
  const decoder = iconv.getDecoder(encoding);
  let carried = '';
  for (const chunk of chunks) {
    const text = carried + decoder.write(chunk);
    carried = /[\r\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
    yield normalizeText(carried ? text.slice(0, -1) : text);
  }
  yield normalizeText(carried + (decoder.end() ?? ''));
}

/** What the byte-order mark says; else UTF-16 if one byte order gives spaces or line ends, and nothing unprintable. */
function unicodeEncoding(head: Buffer): string | undefined {
  const start = head.toString('hex', 0, 4);
  const marked = BYTE_ORDER_MARKS.find(([, mark]) => start.startsWith(mark))?.[0];
  if (marked || !head.includes(0)) return marked;
  return ['utf-16le', 'utf-16be'].find((encoding) => {
    const text = iconv.decode(head, encoding).replace(/[\ud800-\udbff]$/, '');
    const unprintable = countMatches(text, /[^\P{Cc}\t\n\r\f]|[\p{Cs}\p{Co}\p{Cn}]/gu);
    return /[ \n]/.test(text) && unprintable <= text.length / 1000;
  });
}

/** Decides by the start of the file, so it is quick whatever the size. */
export const isBinary = (file: string): boolean => startsAsBinary(readSlice(file, 0, HEAD_BYTES));

export function startsAsBinary(head: Buffer): boolean {
  if (unicodeEncoding(head)) return false;
  if (BINARY_SIGNATURE.test(head.toString('latin1', 0, 16))) return true;
  // Tab to carriage return, DOS's end of file and the escape of terminal colours are at home in text.
  const isControl = (byte: number) => byte < 8 || (byte > 13 && byte < 26) || (byte > 27 && byte < 32);
  let controls = 0;
  for (const byte of head) if (isControl(byte)) controls++;
  return controls > head.length / 100;
}

export interface DetectedEncoding {
  encoding: string;
  /** Stray bytes in a file that is otherwise UTF-8. They are read as U+FFFD. */
  invalidBytes: number;
}

/** Counts a stream's characters beyond ASCII: about how many are valid UTF-8, and how many bytes are not. */
export class Utf8Tally {
  valid = 0;
  invalid = 0;
  /** The first chunk with such a byte, as Latin-1. */
  firstInvalid = '';
  /** The last character of a chunk may go on in the next, so it is counted with that. */
  private last: Buffer = Buffer.alloc(0);

  private count(bytes: Buffer): void {
    if (isAscii(bytes)) return;
    const text = bytes.toString();
    if (isUtf8(bytes)) return void (this.valid += Math.ceil((bytes.length - text.length) / 2));
    this.firstInvalid ||= bytes.toString('latin1');
    this.invalid += countMatches(text, /\ufffd/g);
    this.valid += countMatches(text, /[\x80-\ufffc]/g);
  }

  add(chunk: Buffer): void {
    const bytes = Buffer.concat([this.last, chunk]);
    const tail = bytes.subarray(-4);
    const lead = tail.findLastIndex((byte) => byte >= 0xc0);
    this.last = tail.subarray(lead < 0 ? tail.length : lead);
    this.count(bytes.subarray(0, bytes.length - this.last.length));
  }

  end(): this {
    this.count(this.last);
    return this;
  }
}

/**
 * The only guess at an encoding. It exists because version 0.1 read Latin-1, UTF-32, UTF-16 without a mark and UTF-8
 * with stray bytes unasked, and took `fallback` only for files that are not Unicode, so that one folder may mix UTF-8
 * and GBK. Add no guess to it. It reads at most `limit` bytes.
 */
export function detectEncoding(
  file: string,
  fallback: string | undefined,
  limit = Infinity,
): DetectedEncoding {
  const unicode = unicodeEncoding(readContentStart(file, HEAD_BYTES));
  if (unicode && unicode !== 'utf-8') return { encoding: unicode, invalidBytes: 0 };

  const tally = new Utf8Tally();
  let seen = 0;
  for (const chunk of readContent(file)) {
    tally.add(chunk);
    if ((seen += chunk.length) >= limit) break;
  }
  const { valid, invalid, firstInvalid } = seen < limit ? tally.end() : tally;

  if (unicode || valid >= invalid) return { encoding: 'utf-8', invalidBytes: invalid };
  if (fallback) return { encoding: fallback, invalidBytes: /^utf-?8$/i.test(fallback) ? invalid : 0 };
  // Accents stand among plain letters; Cyrillic, Greek and East Asian encodings fill whole words with high bytes.
  const inLongRuns = (firstInvalid.match(/[\x80-\xff]{4,}/g) ?? []).join('').length;
  if (inLongRuns <= countMatches(firstInvalid, /[\x80-\xff]/g) / 3)
    return { encoding: 'windows-1252', invalidBytes: 0 };
  throw refusal(
    'ambiguous-encoding',
    `${file} is not UTF-8, UTF-16 or Latin-1, and its encoding cannot be told from its bytes.`,
    'Name it with {setting:encoding} (for example windows-1251, shift_jis or gbk), or save the file as UTF-8.',
  );
}

export function checkEncodingName(encoding: string): void {
  if (iconv.encodingExists(encoding) && !/^(hex|base64)$/i.test(encoding)) return;
  throw refusal(
    'unknown-encoding',
    `"${encoding}" is not a known text encoding.`,
    'Give {setting:encoding} a name such as utf-8, latin1, windows-1251, shift_jis or gbk.',
  );
}

/** The file's text, unpacked if it is compressed, without a byte-order mark, in pieces that never split a character. */
export const decodeFile = (file: string, encoding: string): Generator<string> =>
  decodeChunks(readContent(file), encoding);

/** A whole file as `decodeFile` gives it, and its encoding; null if it is not text. */
export function readText(
  file: string,
  fallback?: string,
  bytes: Buffer = fs.readFileSync(file),
): (DetectedEncoding & { text: string }) | null {
  // Nearly every file is plain UTF-8, and need not be opened again.
  const isPlain = isUtf8(bytes) && !bytes.includes(0) && !bytes.includes(1);
  if (!isPlain && isBinary(file)) return null;
  const detected = isPlain ? { encoding: 'utf-8', invalidBytes: 0 } : detectEncoding(file, fallback);
  const [text, rest] = decodeChunks([bytes], detected.encoding);
  return { text: text + rest, ...detected };
}
