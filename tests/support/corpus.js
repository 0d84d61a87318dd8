/** Makes data sets in the forms that people have them, and tokenizes them in this thread. */
import { parquetWriteBuffer } from 'hyparquet-writer';
import { ensureCorpus } from '../../core/data/corpus.ts';
import { findText, selectText } from '../../core/data/selection.ts';
import { decode } from '../../core/data/tokenizers/tokenizer.ts';

export const select = (request, seed = 1) => selectText(findText(request), seed);
export const tokenized = (files, choice, options) =>
  ensureCorpus(files, choice, { threads: 1, onProgress() {}, ...options });
export const tokensOf = (range) => [...range.read(0, range.length)];
export const textOf = (corpus, part) => decode(corpus.tokenizer, corpus[part].read(0, corpus[part].length));

export const jsonLines = (records) => records.map((record) => JSON.stringify(record) + '\n').join('');

export const parquetOf = (texts, options) =>
  Buffer.from(
    parquetWriteBuffer({ columnData: [{ name: 'text', data: texts, type: 'STRING' }], ...options }),
  );

export const nanoGptFile = (ids) => Buffer.from(Uint16Array.from(ids).buffer);

export function llmcFile(ids, array = Uint16Array) {
  const header = new Int32Array(256);
  header.set(array === Uint16Array ? [20240520, 1, ids.length] : [20240801, 7, ids.length]);
  return Buffer.concat([Buffer.from(header.buffer), Buffer.from(array.from(ids).buffer)]);
}
