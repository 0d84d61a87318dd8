/** Counts the tokens of a corpus quickly: exactly for a small one, and from samples of a large one. */
import { group, groups, sum } from 'd3-array';
import { segmentEncoder, segmentsOf } from './encode.ts';
import { lengthOf, type Piece } from './pieces.ts';
import { TextReader } from './reader.ts';
import { nameOf, ownPieces, sectionsOf, type Part, type Section } from './sections.ts';
import type { Source } from './sources.ts';
import type { Split } from './split.ts';
import { tokenFileLayout } from './token-files.ts';
import {
  addToAlphabet,
  choiceForFiles,
  fittingText,
  fitTokenizer,
  needsAlphabet,
  type TokenizerChoice,
} from './tokenize.ts';
import { Alphabet } from './tokenizers/char.ts';
import { decode } from './tokenizers/tokenizer.ts';

/** Of each source, unless there are many. */
const SAMPLE_BYTES = 2_000_000;
const MAX_FULL_SAMPLES = 4;
const EXCERPT_LENGTH = 400;

export interface SourceTokens {
  name: string;
  tokens: number;
}

export interface CorpusCounts {
  vocabSize: number;
  tokensTrain: number;
  tokensVal: number;
  sources: Record<Part, SourceTokens[]>;
}

export interface CorpusPreview extends CorpusCounts {
  exact: boolean;
  /** The start of the training text, as it will be read. */
  excerpt: string;
  notes: string[];
}

interface Sample {
  pieces: Piece[];
  /** By how much the whole is larger. */
  scale: number;
}

function sampleStart(reader: TextReader, files: Source[], eos: boolean, most: number): Sample {
  const before = reader.bytesRead;
  const total = sum(
    files,
    ({ format, path, bytes }) => bytes - (format === 'tokens' ? tokenFileLayout(path).start : 0),
  );
  const pieces: Piece[] = [];
  let length = 0;
  for (const piece of reader.pieces(files, eos)) {
    pieces.push(piece);
    const read = reader.bytesRead - before;
    length += sum(piece.items, lengthOf);
    // Compressed text may be many times its bytes, and a Parquet file's bytes are counted in fractions.
    if ((read >= most && read < total - 1) || length > 3 * most)
      return { pieces, scale: Math.max(1.001, total / read) };
  }
  return { pieces, scale: 1 };
}

export function previewCorpus(files: Split<Source>, given: TokenizerChoice): CorpusPreview {
  const all = [...files.train, ...files.val];
  const choice = choiceForFiles(given, all);
  const eos = choice.eos ?? false;
  const reader = new TextReader(2 * SAMPLE_BYTES);
  const sourceCount = group(files.train, nameOf).size + group(files.val, nameOf).size;
  const most = SAMPLE_BYTES * Math.min(1, MAX_FULL_SAMPLES / sourceCount);

  /** By their first file, since a file that is cut is in two sections. */
  const samples = new Map<Source, Sample>();
  function sampleSection(section: Section) {
    const bySource = groups(section.files, nameOf).sort(([a], [b]) => (a < b ? -1 : 1));
    const sampled = bySource.map(([name, members]) => {
      if (!samples.has(members[0])) samples.set(members[0], sampleStart(reader, members, eos, most));
      return { name, ...(samples.get(members[0]) as Sample) };
    });
    const byFile = group(
      sampled.flatMap(({ pieces }) => pieces),
      ({ source }) => source,
    );
    const pieces = section.files.flatMap((file) => byFile.get(file) ?? []);
    const length = sum(pieces, ({ items }) => sum(items, lengthOf));
    return { part: section.part, sampled, pieces: [...ownPieces(section, pieces, length)] };
  }
  const sections = sectionsOf(files).map(sampleSection);
  const exact = [...samples.values()].every(({ scale }) => scale === 1);

  const base = choice.kind === 'given' ? choice.tokenizer : null;
  const alphabet = new Alphabet();
  for (const { pieces } of needsAlphabet(choice) ? sections : [])
    for (const { items } of pieces) addToAlphabet(alphabet, items, base);
  const training = sections.flatMap(({ part, pieces }) => (part === 'train' ? pieces : []));
  const texts = choice.kind === 'bpe' ? training.map(({ items }) => fittingText(items, null)) : [];
  const { tokenizer, notes } = fitTokenizer(choice, alphabet.sorted(), texts, all);

  const encode = segmentEncoder(tokenizer, eos);
  const sources: CorpusCounts['sources'] = { train: [], val: [] };
  const start: number[] = [];
  for (const { part, sampled, pieces } of sections) {
    const counts = new Map<string, number>();
    for (const segment of segmentsOf(tokenizer, pieces)) {
      const [name, { tokens }] = [nameOf(segment.source), encode(segment)];
      counts.set(name, (counts.get(name) ?? 0) + tokens.length);
      if (part === 'train') start.push(...tokens.subarray(0, EXCERPT_LENGTH - start.length));
    }
    for (const { name, scale } of sampled)
      sources[part].push({ name, tokens: Math.round((counts.get(name) ?? 0) * scale) });
  }
  return {
    exact,
    vocabSize: tokenizer.vocabSize,
    tokensTrain: sum(sources.train, ({ tokens }) => tokens),
    tokensVal: sum(sources.val, ({ tokens }) => tokens),
    sources,
    excerpt: decode(tokenizer, start).slice(0, EXCERPT_LENGTH).toWellFormed(),
    notes: [...reader.notes, ...(exact || choice.kind === 'given' ? notes : [])],
  };
}
