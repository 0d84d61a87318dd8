/** Tells from a file's name and its start how its text is to be read. */
import fs from 'node:fs';
import path from 'node:path';
import { readContentStart, uncompressedName } from '../formats/compressed.ts';
import { decodeFile, detectEncoding, HEAD_BYTES, startsAsBinary } from '../formats/encoding.ts';
import { isLfsPointer, lfsRefusal, MAX_POINTER_BYTES } from '../formats/lfs-pointer.ts';
import { startsWithRecord } from '../formats/tables/json.ts';
import { StrictWarnings } from '../formats/tables/warnings.ts';
import { refusal } from '../system/errors.ts';
import { plural } from '../system/units.ts';
import { findChatField } from './chats.ts';
import { isNamedAsSplit } from './named-splits.ts';
import { DEFAULT_FIELD, findFields } from './records.ts';
import type { Source, TextOptions } from './source.ts';
import { alphabetBeside, hasTokenHeader } from './token-files.ts';

const DETECTION_BYTES = 1 << 18;
const SIGNATURE_BYTES = 4;
const REMEDY = 'Download or copy it again.';
const TEXT_EXTENSION = /\.(txt|text|md|raw|jsonl?|ndjson|csv|tsv|parquet)$/i;
/** PyTorch's files are zip archives, or pickles that start with this number. */
const PYTORCH_START = /^(504b0304|80028a0a6cfc9c46)/;

/** Whether it is of a kind that data sets come in, and that notes and code do not. */
export const isDataSetFile = ({ path: file, format }: Source): boolean =>
  format !== 'text' || uncompressedName(file) !== file;

function formatOf(name: string, decoded: () => Iterable<string>): 'text' | 'json' | 'table' | 'parquet' {
  if (/\.parquet$/i.test(name)) return 'parquet';
  if (/\.(csv|tsv)$/i.test(name)) return 'table';
  if (/\.(jsonl|ndjson)$/i.test(name)) return 'json';
  const [head = ''] = /\.json$/i.test(name) ? decoded() : [];
  return startsWithRecord(head) ? 'json' : 'text';
}

/** Bare ids have no mark, so in a folder they are told from other binary files by their name. */
function holdsTokens(file: string, head: Buffer, named: boolean): boolean {
  if (!/\.bin$/i.test(file) || PYTORCH_START.test(head.toString('hex', 0, 8))) return false;
  return (
    hasTokenHeader(head) || ((named || isNamedAsSplit(file)) && (head.includes(0) || startsAsBinary(head)))
  );
}

/** Neither `source` nor `skipped` for a file with records, none of whose `fields` is chosen. */
interface Inspection {
  source?: Source;
  fields?: string[];
  /** The reason. */
  skipped?: string;
}

/** `named` if the user gave the file itself, and not a folder that it is in. */
export function inspectFile(file: string, bytes: number, named: boolean, options: TextOptions): Inspection {
  const name = uncompressedName(file);
  if (bytes < SIGNATURE_BYTES && (name !== file || /\.parquet$/i.test(file)))
    throw refusal('damaged-archive', `${file} is cut off: it has ${plural(bytes, 'byte')}.`, REMEDY);
  if (/\.tar$/i.test(name)) return { skipped: 'an archive of several files, which must be unpacked' };
  const head = readContentStart(file, HEAD_BYTES);
  if (head.length === 0) return { skipped: 'empty' };
  if (bytes <= MAX_POINTER_BYTES && isLfsPointer(fs.readFileSync(file, 'utf8').trimStart())) {
    // In a folder, a missing picture does no harm, but missing text would leave only the README to train on.
    if (named || TEXT_EXTENSION.test(name) || isNamedAsSplit(file)) throw lfsRefusal(file, 'text');
    return { skipped: 'a Git LFS pointer' };
  }
  if (holdsTokens(file, head, named))
    return { source: { path: file, bytes, format: 'tokens', alphabet: alphabetBeside(file) } };
  if (path.extname(file).toLowerCase() !== '.parquet' && startsAsBinary(head)) {
    // To pass over one shard of many would go unnoticed.
    if (name === file || !TEXT_EXTENSION.test(name)) return { skipped: 'binary' };
    throw refusal(
      'damaged-archive',
      `${file} does not unpack to text.`,
      `Unpack it yourself. If that fails: ${REMEDY.toLowerCase()}`,
    );
  }

  const decoded = () => decodeFile(file, detectEncoding(file, options.encoding, DETECTION_BYTES).encoding);
  const format = formatOf(name, decoded);
  const source: Source = { path: file, bytes, format, encoding: options.encoding };
  if (format === 'text') return { source };
  const pieces = format === 'parquet' ? null : decoded();
  try {
    const records = { file, format, pieces: pieces ?? [], warnings: new StrictWarnings(file) };
    const { fields: texts, match } = findFields(records, options.field ?? DEFAULT_FIELD);
    const chats = format === 'table' ? undefined : findChatField(texts, options.field);
    const fields = [...new Set([chats ?? findChatField(texts) ?? [], texts].flat())];
    if (chats && !match) return { source: { ...source, field: chats, chats: true }, fields };
    // A stray table in a folder, such as a manifest, is not taken for text just because it has one field.
    const mayTakeOnly = (named || format === 'parquet') && options.field === undefined && fields.length === 1;
    const field = match ?? (mayTakeOnly ? fields[0] : undefined);
    return { source: field === undefined ? undefined : { ...source, field }, fields };
  } finally {
    pieces?.return(undefined);
  }
}
