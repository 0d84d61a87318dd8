/** Lays a corpus out in sections: stretches of tokens that no window crosses. */
import { groups } from 'd3-array';
import { slicePieces, type Piece } from './pieces.ts';
import type { Source } from './source.ts';
import { trainingCharacters, type Split } from './split.ts';

export const PARTS = ['train', 'val'] as const;
export type Part = (typeof PARTS)[number];

/** Files that are read as one text: a source of a mixture or of the validation text, or else all that trains. */
export interface Section {
  part: Part;
  files: Source[];
  /** For a single file, whose first nine tenths train and whose last tenth validates. */
  isCut: boolean;
}

/** Runs of version 0.1 did not name their sources. */
export const nameOf = ({ group }: Source): string => group ?? 'text';

export function sectionsOf({ train, val, isMixed }: Split<Source>): Section[] {
  const bySource = (files: Source[]) => groups(files, nameOf).map(([, members]) => members);
  function sections(part: Part, files: Source[]): Section[] {
    const whole = files.filter(({ isCut }) => !isCut);
    const endValidates = part === 'train' && (whole.at(0)?.endValidates ?? val.length === 0);
    return [
      ...files.filter(({ isCut }) => isCut).map((file) => ({ part, files: [file], isCut: true })),
      ...(whole.length > 0 ? [{ part, files: whole, isCut: endValidates }] : []),
    ];
  }
  const training = (isMixed ? bySource(train) : [train]).flatMap((files) => sections('train', files));
  const ends = training.filter(({ isCut, files }) => isCut && !files[0].isCut);
  return [
    ...training,
    ...ends.map((section): Section => ({ ...section, part: 'val' })),
    ...bySource(val).flatMap((files) => sections('val', files)),
  ];
}

/** The section's own among the pieces of its files, whose `length` matters only if it is cut. */
export function ownPieces(
  { part, isCut }: Section,
  pieces: Iterable<Piece>,
  length: number,
): Iterable<Piece> {
  if (!isCut) return pieces;
  const cut = trainingCharacters(length);
  return part === 'train' ? slicePieces(pieces, 0, cut) : slicePieces(pieces, cut, Infinity);
}
