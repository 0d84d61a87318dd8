/** Decides which of the files under a user's paths train, which validate, and which are left out. */
import path from 'node:path';
import { group } from 'd3-array';
import { refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { userPath } from '../system/paths.ts';
import { formatList, plural } from '../system/units.ts';
import { describesDataSet, namedSplits, type SplitName } from './named-splits.ts';
import { sectionsOf } from './sections.ts';
import type { Source, TextOptions } from './source.ts';
import { collectSources, sourceNames, type Skipped } from './sources.ts';
import { splitFiles, type Split } from './split.ts';

export interface TextRequest extends TextOptions {
  data: string[];
  valData?: string[];
  /** The share of sequences from each path of `data`. */
  mix?: number[];
}

/** The files of a request, before a seed has held any out. */
export interface FoundText {
  train: Source[];
  /** Those that the user, or their names, set apart for validation. */
  val: Source[];
  /** Whether the user has, so that nothing is held out of `train`. */
  isValidationGiven: boolean;
  /** The names of the paths of `data`, if they are mixed by shares. */
  mixed: string[] | null;
  skipped: Skipped[];
  notes: string[];
}

/** Names the validation text where it is held out of several paths together. */
const HELD_OUT = 'held-out';

const listed = (files: Source[]) =>
  formatList(
    files.map((file) => path.basename(file.path)),
    3,
  );
const isFolder = (target: string) => statIfPresent(target)?.isDirectory();

interface Sorted {
  /** What the names were found in, for a note. */
  place: string;
  files: Source[];
  splits: Record<SplitName | 'none', Source[]> | null;
}

function bySplit(place: string, files: Source[], nameOf: (file: string) => string): Sorted {
  const splits = namedSplits(files.map((file) => nameOf(file.path)));
  const of = (split?: SplitName) => files.filter((_, at) => splits?.[at] === split);
  return {
    place,
    files,
    splits: splits && { train: of('train'), validation: of('validation'), test: of('test'), none: of() },
  };
}

function nameFromCommonFolder(files: Source[]): (file: string) => string {
  let folder = path.dirname(files.at(0)?.path ?? '');
  const isInside = (file: Source) => file.path.startsWith(path.join(folder, path.sep));
  while (!files.every(isInside) && folder !== path.dirname(folder)) folder = path.dirname(folder);
  return (file) => path.relative(folder, file);
}

/** Each path with its files, in the user's order. */
function sortPaths(paths: string[], options: TextOptions) {
  const { sources, skipped, notes } = collectSources(paths, options);
  const files = group(sources, (source) => source.group);
  const names = sourceNames(paths);
  const sorted = paths.map(userPath).map((root, at) => ({
    root,
    ...bySplit(names[at], files.get(names[at]) ?? [], (file) => path.relative(root, file)),
  }));
  return { sources, sorted, skipped, notes };
}

/** For validation and evaluation: the files of each path, and of a folder with splits only the one that is meant for that. */
export function findHeldOutText(paths: string[], options: TextOptions) {
  const { sources, sorted, skipped, notes } = sortPaths(paths, options);
  const taken = sorted.flatMap(({ place, files, splits }) => {
    if (!splits) return files;
    const name = splits.validation.length > 0 ? 'validation' : 'test';
    notes.push(
      `${place} has splits, so the loss is measured on its ${name} split alone: ${listed(splits[name])}.`,
    );
    return splits[name];
  });
  const isTaken = new Set(taken);
  return { sorted, sources: sources.filter((source) => isTaken.has(source)), skipped, notes };
}

function requireText(sorted: { root: string; files: Source[] }[], setting: string): void {
  const empty = sorted.find(({ files }) => files.length === 0);
  if (!empty) return;
  throw refusal(
    'empty-corpus',
    `${empty.root} has no text to read, or none that an earlier path of {setting:${setting}} lacks.`,
    'Each of these paths is a source, and needs text of its own.',
  );
}

export function checkMix({ data, mix }: Pick<TextRequest, 'data' | 'mix'>): void {
  if (!mix) return;
  if (mix.length !== data.length) {
    throw refusal(
      'bad-mix',
      `{setting:mix} has ${plural(mix.length, 'share')}, and {setting:data} has ${plural(data.length, 'path')}.`,
      'Give one share for each path, in their order, such as 0.7,0.3 for two.',
    );
  }
  const bad = mix.findIndex((share) => !(share >= 0 && share < Infinity));
  if (bad >= 0) {
    const fault = Number.isNaN(mix[bad]) ? 'is missing, or is no number' : `cannot be ${mix[bad]}`;
    const hint = 'Give every path a number of at least 0, or none of them one.';
    throw refusal('bad-mix', `The share ({setting:mix}) of ${path.basename(data[bad])} ${fault}.`, hint);
  }
  if (mix.every((share) => share === 0))
    throw refusal('bad-mix', 'Every share ({setting:mix}) is 0.', 'Give at least one path a share above 0.');
}

export function findText(request: TextRequest): FoundText {
  const { data, valData = [], mix } = request;
  checkMix(request);
  const { sources, sorted, skipped, notes } = sortPaths(data, request);
  if (mix) requireText(sorted, 'data');
  const isValidationGiven = valData.length > 0;
  const [val, left]: [Source[], Set<Source>] = [[], new Set()];
  const leaveOut = (files: Source[], reason: string) => {
    for (const file of files) if (left.add(file)) skipped.push({ path: file.path, reason, hasNote: true });
  };

  // A shell's `data/*`, and files that are dropped together, are a folder's files under their own names.
  const loose = sorted.flatMap(({ root, files }) => (mix || isFolder(root) ? [] : files));
  const together = bySplit('{setting:data}', loose, nameFromCommonFolder(loose));
  const isNamedTogether =
    together.splits?.none.every((file) => describesDataSet(file.path)) && !isValidationGiven;
  for (const { place, splits } of isNamedTogether ? [...sorted, together] : sorted) {
    if (!splits) continue;
    const validates = splits.validation.length > 0 && !isValidationGiven;
    const unused = [...(validates ? [] : splits.validation), ...splits.test, ...splits.none];
    for (const file of validates ? splits.validation : []) if (left.add(file)) val.push(file);
    leaveOut(validates ? [] : splits.validation, 'the validation split');
    leaveOut(splits.test, 'the test split');
    leaveOut(splits.none, 'in no split');
    const uses = [
      `trains on ${listed(splits.train)}`,
      ...(validates ? [`validates on ${listed(splits.validation)}`] : []),
      ...(unused.length > 0 ? [`leaves out ${listed(unused)}`] : []),
    ];
    notes.push(`The files of ${place} are named as splits, so the run ${uses.join('; it ')}.`);
  }

  const given = isValidationGiven ? findHeldOutText(valData, request) : null;
  if (given) {
    requireText(given.sorted, 'valData');
    const isValidation = new Set(given.sources.map((file) => file.path));
    for (const { place, files } of sorted) {
      const kept = files.filter((file) => !left.has(file));
      const both = kept.filter((file) => isValidation.has(file.path));
      if (both.length === 0) continue;
      const isAll = both.length === kept.length;
      if (!isAll) leaveOut(both, 'validation text');
      notes.push(
        isAll
          ? `${place} is both trained and validated on, so its validation loss does not show overfitting.`
          : `The validation text in ${place} is not trained on: ${listed(both)}.`,
      );
    }
  }
  const inOrder = (paths: { files: Source[] }[], files: Source[]) => {
    const isTaken = new Set(files);
    return paths.flatMap((each) => each.files.filter((file) => isTaken.has(file)));
  };
  return {
    train: sources.filter((file) => !left.has(file)),
    val: given ? inOrder(given.sorted, given.sources) : val,
    isValidationGiven,
    mixed: mix ? sourceNames(data) : null,
    skipped: [...skipped, ...(given?.skipped ?? [])],
    notes: [...new Set([...notes, ...(given?.notes ?? [])])],
  };
}

export interface SelectedText extends Split<Source> {
  isValidationGiven: boolean;
  /** Whether the seed decides which files validate. */
  isSplitBySeed: boolean;
  skipped: Skipped[];
  notes: string[];
}

/** Holds out a tenth of any text that has no validation text: of each source of a mixture, or else of all together. */
export function selectText(found: FoundText, seed: number): SelectedText {
  const { mixed, skipped, notes } = found;
  const sources = mixed?.map((name) => found.train.filter((file) => file.group === name)) ?? [found.train];
  const splits = sources.map((files): Split<Source> => {
    const isValidated = found.val.some((file) => !mixed || file.group === files[0].group);
    if (found.isValidationGiven || isValidated) return { train: files, val: [] };
    if (files.length === 1) return { train: [{ ...files[0], endValidates: true }], val: [] };
    const { train, val } = splitFiles(files, seed);
    const isOfOne = val.every((file) => file.group === val[0].group);
    return { train, val: isOfOne ? val : val.map((file) => ({ ...file, group: HELD_OUT })) };
  });
  return {
    train: splits.flatMap(({ train }) => train),
    val: [...found.val, ...splits.flatMap(({ val }) => val)],
    isMixed: mixed !== null,
    isValidationGiven: found.isValidationGiven,
    isSplitBySeed: splits.some(({ val }) => val.length > 0),
    skipped,
    notes,
  };
}

/** For training that goes on with other files: it validates on what `earlier` did, and trains on none of that. */
export function selectTextLike(found: FoundText, earlier: SelectedText): SelectedText {
  const whole = new Set(earlier.val.map((file) => file.path));
  const ends = sectionsOf(earlier).flatMap(({ part, isCut, files }) =>
    part === 'val' && isCut ? files : [],
  );
  const cut = new Set(ends.map((file) => file.path));
  const train = found.train.filter((file) => !whole.has(file.path));
  const lost = found.mixed?.find((name) => !train.some((file) => file.group === name));
  if (lost !== undefined || train.length === 0) {
    throw refusal(
      'empty-corpus',
      `All of ${lost ?? '{setting:data}'} is the trunk's validation text, so it cannot be trained on.`,
      'Give the sweep a {setting:mix}, which holds out a tenth of each path, or {setting:valData}.',
    );
  }
  return {
    ...earlier,
    train: train.map((file) => (cut.has(file.path) ? { ...file, isCut: true } : file)),
    val: [...ends.map((file) => ({ ...file, endValidates: undefined, isCut: true })), ...earlier.val],
    isMixed: found.mixed !== null,
    isSplitBySeed: false,
    skipped: found.skipped,
    notes: found.notes,
  };
}
