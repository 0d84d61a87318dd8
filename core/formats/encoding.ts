/** Tells text from binary, finds a text file's encoding, and streams it as text with LF line ends. */
import { isUtf8 } from 'node:buffer';
import fs from 'node:fs';
import iconv from 'iconv-lite';
import { refusal } from '../system/errors.ts';
import { readChunks, readSlice } from '../system/files.ts';

const HEAD_BYTES = 1 << 16;

// UTF-32's little-endian mark starts with UTF-16's, so it comes first.
const BYTE_ORDER_MARKS: [string, string][] = [
  ['fffe0000', 'utf-32le'],
  ['0000feff', 'utf-32be'],
  ['efbbbf', 'utf-8'],
  ['fffe', 'utf-16le'],
  ['feff', 'utf-16be'],
];

/** Formats that can begin with enough plain characters to pass for text. */
const BINARY_SIGNATURE = /^(%PDF-\d|GIF8[79]a|.PNG\r\n|\xff\xd8\xff|\{\\rtf)/s;

function markedEncoding(head: Buffer): string | undefined {
  const start = head.toString('hex', 0, 4);
  return BYTE_ORDER_MARKS.find(([mark]) => start.startsWith(mark))?.[1];
}

function countMatches(text: string, pattern: RegExp): number {
  return text.match(pattern)?.length ?? 0;
}

/** UTF-16 without a mark: in the right byte order it has spaces or line ends, and nothing unprintable. */
function unmarkedUtf16(head: Buffer): string | undefined {
  return ['utf-16le', 'utf-16be'].find((encoding) => {
    const text = iconv.decode(head, encoding).replace(/[\ud800-\udbff]$/, '');
    const unprintable = countMatches(text, /[^\P{Cc}\t\n\r\f]|[\p{Cs}\p{Co}\p{Cn}]/gu);
    return /[ \n]/.test(text) && unprintable <= text.length / 1000;
  });
}

function wideEncoding(head: Buffer): string | undefined {
  return markedEncoding(head) ?? (head.includes(0) ? unmarkedUtf16(head) : undefined);
}

/** Judges by the start of the file, so it is quick whatever the size. */
export function isBinary(file: string): boolean {
  const head = readSlice(file, 0, HEAD_BYTES);
  if (wideEncoding(head)) return false;
  if (BINARY_SIGNATURE.test(head.toString('latin1', 0, 16))) return true;
  // Tab to carriage return, DOS's end of file and the escape of terminal colours are at home in text.
  const isControl = (byte: number) => byte < 8 || (byte > 13 && byte < 26) || (byte > 27 && byte < 32);
  let controls = 0;
  for (const byte of head) if (isControl(byte)) controls++;
  return controls > head.length / 100;
}

export interface Detected {
  encoding: string;
  /** Stray bytes in a file that is otherwise UTF-8. They are read as U+FFFD. */
  invalidBytes: number;
}

/** How many bytes at the end of `chunk` begin a UTF-8 character that goes on in the next. */
function unfinishedTail(chunk: Buffer): number {
  for (let back = 1; back <= Math.min(3, chunk.length); back++) {
    const byte = chunk[chunk.length - back];
    if (byte >= 0xc0) return (byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : 2) > back ? back : 0;
    if (byte < 0x80) break;
  }
  return 0;
}

/** Counts, in the first `limit` bytes, the evidence for and against UTF-8. */
function weighUtf8(file: string, limit: number): { valid: number; invalid: number; firstInvalid?: Buffer } {
  let [valid, invalid, seen] = [0, 0, 0];
  let firstInvalid: Buffer | undefined;
  let carried: Buffer = Buffer.alloc(0);
  for (const next of readChunks(file)) {
    const joined = Buffer.concat([carried, next]);
    const chunk = joined.subarray(0, joined.length - unfinishedTail(joined));
    carried = joined.subarray(chunk.length);
    const text = chunk.toString('utf8');
    if (isUtf8(chunk)) {
      valid += Math.ceil((chunk.length - text.length) / 2);
    } else {
      firstInvalid ??= chunk;
      invalid += countMatches(text, /\ufffd/g);
      valid += countMatches(text, /[\x80-\ufffc]/g);
    }
    if ((seen += next.length) >= limit) return { valid, invalid, firstInvalid };
  }
  // A file cut in the middle of its last character looks just like Latin-1 that ends in an accent.
  return { valid, invalid: invalid + Math.min(1, carried.length), firstInvalid };
}

export function checkEncodingName(encoding: string): void {
  if (iconv.encodingExists(encoding) && !/^(hex|base64)$/i.test(encoding)) return;
  throw refusal(
    'unknown-encoding',
    `"${encoding}" is not a known text encoding.`,
    'Use a name such as utf-8, latin1, windows-1251, shift_jis or gbk.',
  );
}

/**
 * A byte-order mark decides; then valid UTF-8; then `fallback`; then Latin-1 (as Windows-1252), but only for
 * text that looks Western. Reads at most `limit` bytes.
 */
export function detectEncoding(file: string, fallback: string | undefined, limit = Infinity): Detected {
  const wide = wideEncoding(readSlice(file, 0, HEAD_BYTES));
  if (wide && wide !== 'utf-8') return { encoding: wide, invalidBytes: 0 };
  const { valid, invalid, firstInvalid } = weighUtf8(file, limit);
  if (wide || valid >= invalid) return { encoding: 'utf-8', invalidBytes: invalid };
  if (fallback) return { encoding: fallback, invalidBytes: /^utf-?8$/i.test(fallback) ? invalid : 0 };
  // Accents stand among plain letters; Cyrillic, Greek and East Asian encodings fill whole words with high bytes.
  const raw = firstInvalid?.toString('latin1') ?? '';
  const inLongRuns = (raw.match(/[\x80-\xff]{4,}/g) ?? []).join('').length;
  if (inLongRuns > countMatches(raw, /[\x80-\xff]/g) / 3) {
    throw refusal(
      'ambiguous-encoding',
      `${file} is not UTF-8, UTF-16 or Latin-1, and its encoding cannot be told from its bytes.`,
      'Name it with {setting:encoding} (for example windows-1251, shift_jis or gbk), or save the file as UTF-8.',
    );
  }
  return { encoding: 'windows-1252', invalidBytes: 0 };
}

/** Every line end as LF, and no half of a surrogate pair. */
export function normalizeText(text: string): string {
  return (text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text).toWellFormed();
}

/** The file's text in pieces that never split a character, without a byte-order mark, every line end as LF. */
export function* decodeFile(
  file: string,
  encoding: string,
  onBytes?: (count: number) => void,
): Generator<string> {
  const decoder = iconv.getDecoder(encoding);
  let carried = '';
  for (const chunk of readChunks(file)) {
    onBytes?.(chunk.length);
    const text = carried + decoder.write(chunk);
    carried = /[\r\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
    yield normalizeText(text.slice(0, text.length - carried.length));
  }
  yield normalizeText(carried + (decoder.end() ?? ''));
}

/** A whole file as `decodeFile` gives it, and its encoding; null if it is not text. */
export function readText(
  file: string,
  fallback?: string,
  bytes: Buffer = fs.readFileSync(file),
): (Detected & { text: string }) | null {
  // Nearly every file is plain UTF-8, and needs no second look.
  if (isUtf8(bytes) && !bytes.includes(0) && !bytes.includes(1))
    return {
      text: normalizeText(bytes.toString().replace(/^\ufeff/, '')),
      encoding: 'utf-8',
      invalidBytes: 0,
    };
  if (isBinary(file)) return null;
  const detected = detectEncoding(file, fallback);
  return { text: normalizeText(iconv.decode(bytes, detected.encoding)), ...detected };
}
