/** Counts the tokens of a corpus quickly: exactly for a small one, and from samples of a large one. */
import { TextReader } from './reader.ts';
import type { Source } from './sources.ts';
import type { Split } from './split.ts';
import { fitTokenizer, type TextStream, type TokenizerChoice } from './tokenize.ts';
import { encodeStream } from './tokenizers/streaming.ts';

const SAMPLE_BYTES = 2_000_000;

export interface CorpusPreview {
  exact: boolean;
  vocabSize: number;
  tokensTrain: number;
  tokensVal: number;
  /** The start of the training text, as it will be read. */
  excerpt: string;
  notes: string[];
}

export function previewCorpus(files: Split<Source>, choice: TokenizerChoice): CorpusPreview {
  const reader = new TextReader(2 * SAMPLE_BYTES);
  let exact = true;

  /** The start of some files, and by how much the whole is larger. */
  function sample(sources: Source[]): { text: TextStream; scale: number } {
    const before = reader.bytesRead;
    const total = sources.reduce((sum, source) => sum + source.bytes, 0);
    const pieces: string[] = [];
    for (const piece of reader.read(sources)) {
      pieces.push(piece);
      const read = reader.bytesRead - before;
      if (read < SAMPLE_BYTES || read >= total) continue;
      exact = false;
      return { text: () => pieces, scale: total / read };
    }
    return { text: () => pieces, scale: 1 };
  }

  const main = sample(files.train);
  const heldOut = files.val.length > 0 ? sample(files.val) : null;
  const { tokenizer, train, val, notes } = fitTokenizer(main.text, heldOut?.text ?? null, choice);
  const count = (text: TextStream, scale: number) => {
    let total = 0;
    for (const { tokens } of encodeStream(tokenizer, text())) total += tokens.length;
    return Math.round(total * scale);
  };
  return {
    exact,
    vocabSize: tokenizer.vocabSize,
    tokensTrain: count(train, main.scale),
    tokensVal: count(val, (heldOut ?? main).scale),
    excerpt: ([...main.text()].find(Boolean) ?? '').slice(0, 400).toWellFormed(),
    notes: [...reader.notes, ...(exact || choice.kind === 'given' ? notes : [])],
  };
}
