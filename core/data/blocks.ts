/** Blocks: the files in which tokens wait until all of a corpus is tokenized. Each is whole or absent. */
import fs from 'node:fs';
import { rename } from '../system/busy-files.ts';
import { bytesOf, stagingPath, writeFlushed } from '../system/files.ts';
import { COUNTS, STARTS, type Encoded } from './encode.ts';

export interface SourceCount {
  name: string;
  tokens: number;
  /** Of its text, in UTF-8. */
  bytes: number;
}

export interface BlockLayout {
  vocabSize: number;
  hasFlags: boolean;
}

export const arrayFor = (vocabSize: number) => (vocabSize > 65536 ? Uint32Array : Uint16Array);

export function addCount(counts: SourceCount[], { name, tokens, bytes }: SourceCount): void {
  const count =
    counts.find((each) => each.name === name) ?? counts[counts.push({ name, tokens: 0, bytes: 0 }) - 1];
  count.tokens += tokens;
  count.bytes += bytes;
}

/** A line of JSON with the counts, then the tokens, and then any flags. */
export function writeBlock(file: string, parts: (Encoded & { name: string })[], layout: BlockLayout): void {
  const length = parts.reduce((total, { tokens }) => total + tokens.length, 0);
  const tokens = new (arrayFor(layout.vocabSize))(length);
  const flags = new Uint8Array(layout.hasFlags ? length : 0).fill(COUNTS | STARTS);
  const counts: SourceCount[] = [];
  let at = 0;
  for (const part of parts) {
    tokens.set(part.tokens, at);
    if (part.flags) flags.set(part.flags, at);
    at += part.tokens.length;
    addCount(counts, { ...part, tokens: part.tokens.length });
  }
  const staged = stagingPath(file);
  writeFlushed(staged, [JSON.stringify(counts) + '\n', bytesOf(tokens), flags]);
  rename(staged, file);
}

export function readBlock(file: string, { vocabSize }: BlockLayout) {
  const content = fs.readFileSync(file);
  const start = content.indexOf('\n') + 1;
  const counts = JSON.parse(content.toString('utf8', 0, start)) as SourceCount[];
  const end = counts.reduce((at, { tokens }) => at + tokens * arrayFor(vocabSize).BYTES_PER_ELEMENT, start);
  return { counts, tokens: content.subarray(start, end), flags: content.subarray(end) };
}
