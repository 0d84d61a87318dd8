/** Text that is tokenized already: nanoGPT's files of bare ids, and llm.c's, which have a header. */
import path from 'node:path';
import { Cursor, FormatFault } from '../formats/cursor.ts';
import { readPickle } from '../formats/pickle.ts';
import { refusal } from '../system/errors.ts';
import { CHUNK_BYTES, readSlice, statIfPresent } from '../system/files.ts';
import { formatInteger } from '../system/units.ts';

export type TokenArray = Uint16Array | Uint32Array;

const LLMC_HEADER_BYTES = 1024;
/** The bytes of a token, by the number that llm.c's header starts with: for GPT-2's tokens, and for Llama 3's. */
const LLMC_WIDTHS = new Map([
  [20240520, 2],
  [20240801, 4],
]);
const HEAD_BYTES = 1 << 16;

const llmcWidth = (head: Buffer) => (head.length >= 4 ? LLMC_WIDTHS.get(head.readInt32LE()) : undefined);

export const hasTokenHeader = (head: Buffer): boolean => llmcWidth(head) !== undefined;

/** Bare ids take 16 bits, or 32 for a larger vocabulary. Then every second half is small, and the others are not. */
function bareWidth(head: Buffer): number {
  const most = [0, 0];
  for (let at = 0; at + 1 < head.length; at += 2)
    most[(at / 2) % 2] = Math.max(most[(at / 2) % 2], head.readUInt16LE(at));
  return head.length >= 256 && most[1] < 8 && most[0] >= 32 ? 4 : 2;
}

/** Where the ids start, how wide they are and how many. It refuses a file that is cut off. */
export function tokenFileLayout(file: string): { start: number; width: number; count: number } {
  const head = readSlice(file, 0, HEAD_BYTES);
  const [start, width] = [hasTokenHeader(head) ? LLMC_HEADER_BYTES : 0, llmcWidth(head) ?? bareWidth(head)];
  const count = ((statIfPresent(file)?.size ?? 0) - start) / width;
  const damaged = (fault: string) =>
    refusal('damaged-archive', `${file} ${fault}.`, 'Make it, or copy it, again.');
  if (count < 0) throw damaged('is cut off inside its header');
  const promised = start > 0 ? head.readUInt32LE(8) : count;
  if (promised !== count) {
    const counts = `its header counts ${formatInteger(promised)} tokens, and it holds ${formatInteger(Math.floor(count))}`;
    throw damaged(`${count < promised ? 'is cut off' : 'is damaged'}: ${counts}`);
  }
  if (!Number.isInteger(count)) throw damaged('is cut off, or holds no tokens: it ends inside an id');
  return { start, width, count };
}

export function* readTokenFile(file: string, onBytes?: (count: number) => void): Generator<TokenArray> {
  const { start, width, count } = tokenFileLayout(file);
  for (let position = start; position < start + count * width; position += CHUNK_BYTES) {
    const { buffer, length } = readSlice(file, position, CHUNK_BYTES);
    onBytes?.(length);
    yield new (width === 2 ? Uint16Array : Uint32Array)(buffer as ArrayBuffer, 0, length / width);
  }
}

export function requireKnownIds(file: string, ids: TokenArray, vocabSize: number): void {
  let most = 0;
  for (let i = 0; i < ids.length; i++) if (ids[i] > most) most = ids[i];
  if (most < vocabSize) return;
  throw refusal(
    'token-out-of-range',
    `${file} holds the token id ${most}, which is beyond the vocabulary of ${formatInteger(vocabSize)} tokens.`,
    'The file was made with another tokenizer. Use the {setting:tokenizer}, or a model, that it was made for.',
  );
}

/** For its data sets of characters, nanoGPT saves what each id stands for in `meta.pkl`, as `itos`. */
export function alphabetBeside(file: string): string[] | undefined {
  const meta = path.join(path.dirname(file), 'meta.pkl');
  const stats = statIfPresent(meta);
  if (!stats?.isFile()) return undefined;
  try {
    const content = readPickle(Cursor.inFile(meta, stats.size));
    const itos = content instanceof Map ? content.get('itos') : undefined;
    const alphabet = itos instanceof Map ? Array.from({ length: itos.size }, (_, id) => itos.get(id)) : itos;
    const isCharacter = (each: unknown): each is string => typeof each === 'string' && [...each].length === 1;
    return Array.isArray(alphabet) && alphabet.every(isCharacter) ? alphabet : undefined;
  } catch (error) {
    if (!(error instanceof FormatFault)) throw error;
    throw refusal('damaged-file', `${meta} cannot be read: ${error.message}.`, 'Make it, or copy it, again.');
  }
}
