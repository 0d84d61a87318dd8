/** Counts the tokens of a corpus quickly: exactly for a small one, and from samples of a large one. */
import { group, groups, sum } from 'd3-array';
import { segmentEncoder, segmentsOf } from './encode.ts';
import { lengthOf, type Piece } from './pieces.ts';
import { TextReader } from './reader.ts';
import { nameOf, ownPieces, sectionsOf, type Part, type Section } from './sections.ts';
import type { Source } from './source.ts';
import { VALIDATION_SHARE, type Split } from './split.ts';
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
/** What the sources of a part share. A sample is at least one piece, so of very many only the first are read. */
const PART_BYTES = 2 * SAMPLE_BYTES;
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
  /** For a character-level tokenizer, the characters of the text that was read. */
  alphabet?: string[];
  notes: string[];
}

interface Sample {
  pieces: Piece[];
  /** By how much the whole is larger. */
  scale: number;
}

const lengthOfPiece = ({ items }: Piece) => sum(items, lengthOf);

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
    length += lengthOfPiece(piece);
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
  const room = { train: PART_BYTES, val: PART_BYTES };
  const sourceCounts = { train: group(files.train, nameOf).size, val: group(files.val, nameOf).size };

  /** By their first file, since a file that is cut is in two sections. Null for those that there was no room for. */
  const samples = new Map<Source, Sample | null>();
  function sampleSource(part: Part, members: Source[]): Sample | null {
    if (room[part] <= 0) return null;
    const before = reader.bytesRead;
    const sample = sampleStart(reader, members, eos, Math.min(SAMPLE_BYTES, PART_BYTES / sourceCounts[part]));
    room[part] -= Math.max(reader.bytesRead - before, sum(sample.pieces, lengthOfPiece)) / 2;
    return sample;
  }
  function sampleSection(section: Section) {
    const bySource = groups(section.files, nameOf).sort(([a], [b]) => (a < b ? -1 : 1));
    const sampled = bySource.map(([name, members]) => {
      if (!samples.has(members[0])) samples.set(members[0], sampleSource(section.part, members));
      const { pieces = [], scale = null } = samples.get(members[0]) ?? {};
      const share = !section.isCut ? 1 : section.part === 'val' ? VALIDATION_SHARE : 1 - VALIDATION_SHARE;
      return { name, pieces, scale, bytes: share * sum(members, ({ bytes }) => bytes) };
    });
    const byFile = group(
      sampled.flatMap(({ pieces }) => pieces),
      ({ source }) => source,
    );
    const pieces = section.files.flatMap((file) => byFile.get(file) ?? []);
    const length = sum(pieces, lengthOfPiece);
    return { part: section.part, sampled, pieces: [...ownPieces(section, pieces, length)] };
  }
  const sections = sectionsOf(files).map(sampleSection);
  const exact = [...samples.values()].every((sample) => sample?.scale === 1);

  const base = choice.kind === 'given' ? choice.tokenizer : null;
  const alphabet = new Alphabet();
  for (const { pieces } of needsAlphabet(choice) ? sections : [])
    for (const { items } of pieces) addToAlphabet(alphabet, items, base);
  const training = sections.flatMap(({ part, pieces }) => (part === 'train' ? pieces : []));
  const texts = choice.kind === 'bpe' ? training.map(({ items }) => fittingText(items, null)) : [];
  const { tokenizer, notes } = fitTokenizer(choice, alphabet.sorted(), texts, all);

  const encode = segmentEncoder(tokenizer, eos);
  const start: number[] = [];
  const counted = sections.flatMap(({ part, sampled, pieces }) => {
    const counts = new Map<string, number>();
    for (const segment of segmentsOf(tokenizer, pieces)) {
      const [name, { tokens }] = [nameOf(segment.source), encode(segment)];
      counts.set(name, (counts.get(name) ?? 0) + tokens.length);
      if (part === 'train') start.push(...tokens.subarray(0, EXCERPT_LENGTH - start.length));
    }
    return sampled.map(({ name, scale, bytes }) => ({
      part,
      name,
      bytes,
      tokens: scale && (counts.get(name) ?? 0) * scale,
    }));
  });
  const known = counted.filter(({ tokens }) => tokens !== null);
  const tokensPerByte = sum(known, ({ tokens }) => tokens) / sum(known, ({ bytes }) => bytes);
  const sourcesOf = (wanted: Part) =>
    counted.flatMap(({ part, name, tokens, bytes }) =>
      part === wanted ? { name, tokens: Math.round(tokens ?? bytes * tokensPerByte) } : [],
    );
  const sources = { train: sourcesOf('train'), val: sourcesOf('val') };
  return {
    exact,
    vocabSize: tokenizer.vocabSize,
    tokensTrain: sum(sources.train, ({ tokens }) => tokens),
    tokensVal: sum(sources.val, ({ tokens }) => tokens),
    sources,
    alphabet: needsAlphabet(choice) ? alphabet.sorted() : undefined,
    excerpt: decode(tokenizer, start).slice(0, EXCERPT_LENGTH).toWellFormed(),
    notes: [...reader.notes, ...(exact || choice.kind === 'given' ? notes : [])],
  };
}
