/** Tells from their names which files of a data set are for training, validation and testing, and which only describe it. */
import path from 'node:path';
import { uncompressedName } from '../formats/compressed.ts';

export type SplitName = 'train' | 'validation' | 'test';

const WORDS: [SplitName, RegExp][] = [
  ['test', /^test(ing)?$/],
  ['validation', /^(val|valid|validation|dev|eval)$/],
  ['train', /^train(ing)?$/],
];
/** So that `train.py` and `test/parser.c` in a corpus of code are not splits. */
const DATA_EXTENSION = /^(|\.(txt|text|raw|tokens|jsonl?|ndjson|csv|tsv|parquet|bin|\d+))$/i;
const DESCRIPTION =
  /^((readme|licen[cs]e|citation|notice)(\.(md|txt|rst|cff|bib))?|dataset_(infos?|dict)\.json|state\.json)$/i;

export const describesDataSet = (file: string): boolean => DESCRIPTION.test(path.basename(file));

/** `isPlain` if the name says nothing else, unlike `wiki.train.raw` or `night_train.txt`. */
type Naming = { split: SplitName; isPlain: boolean };

function namingOf(name: string): Naming | undefined {
  // Hugging Face numbers shards as in "-00000-of-00004", which a hash may follow.
  const words =
    name
      .toLowerCase()
      .replace(/-of-\d+.*/, '')
      .match(/\p{L}+/gu) ?? ([] as string[]);
  const found = WORDS.find(([, pattern]) => words.some((word) => pattern.test(word)));
  return found && { split: found[0], isPlain: words.length === 1 };
}

function namingOfFile(relative: string): Naming | undefined {
  const { dir, name, ext } = path.parse(uncompressedName(relative));
  const ofExtension = namingOf(ext);
  if (!ofExtension && !DATA_EXTENSION.test(ext)) return undefined;
  const namings = [
    ...dir.split(path.sep).map(namingOf),
    ofExtension ? { ...ofExtension, isPlain: false } : namingOf(name),
  ];
  return namings.find((naming) => naming?.isPlain) ?? namings.findLast(Boolean);
}

/** By its own name or its folder's. */
export const isNamedAsSplit = (file: string): boolean =>
  Boolean(namingOfFile(path.basename(file)) ?? namingOf(path.basename(path.dirname(file)))?.isPlain);

/**
 * The split of each file, by its path from the data set's folder. Null unless the names are meant as splits: among many
 * stories, `night_train.txt` and `the_test.txt` are not. Where others are named for training, a file without such a name
 * has no split, since it may be the whole from which they were cut.
 */
export function namedSplits(files: string[]): (SplitName | undefined)[] | null {
  const namings = files.map(namingOfFile);
  const mostAreNamed = 2 * namings.filter(Boolean).length > files.length;
  const has = (split: SplitName) =>
    namings.some((naming) => naming?.split === split && (naming.isPlain || mostAreNamed));
  const splits = namings.map((naming) => naming?.split);
  if (has('train')) return has('validation') || has('test') ? splits : null;
  const isValidation = (file: string, at: number) => namings[at]?.isPlain && /(^|[\\/])val/i.test(file);
  return files.some(isValidation) && splits.includes(undefined)
    ? splits.map((split) => split ?? 'train')
    : null;
}
