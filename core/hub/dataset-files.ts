/** Chooses which files of a data set to fetch: those of one subset, in one format, and some of each split. */
import { greatest, group, least, sum } from 'd3-array';
import { z } from 'zod';
import { refusal } from '../system/errors.ts';
import { compareNaturally } from '../system/natural-order.ts';
import { formatBytes, formatList } from '../system/units.ts';
import type { ListedFile } from './repository.ts';

export interface Shard extends ListedFile {
  split: string;
  /** Its path here, which is the repository's unless that hides the split. */
  file: string;
}

const patterns = z.union([z.string().transform((one) => [one]), z.array(z.string())]);
const configSchema = z.object({
  config_name: z.coerce.string(),
  default: z.boolean().optional(),
  data_dir: z.string().optional(),
  data_files: z.union([patterns, z.array(z.object({ split: z.coerce.string(), path: patterns }))]).optional(),
});

/** Which paths belong to a subset, and to which split if the card says. All lie in `folder`. */
export interface Subset {
  folder: string;
  rules: { pattern: RegExp; split?: string }[];
}

function globPattern(glob: string): RegExp {
  const wild: Partial<Record<string, string>> = { '**/': '(?:.*/)?', '**': '.*', '*': '[^/]*', '?': '[^/]' };
  const source = glob.replace(/\*\*\/?|\[[\w-]+\]|\W/g, (part) =>
    part.length > 2 && part.startsWith('[') ? part : (wild[part] ?? `\\${part}`),
  );
  return new RegExp(`^${source}$`);
}

function subsetOfGlobs(globs: { glob: string; split?: string }[]): Subset {
  const [first, ...others] = globs.map(({ glob }) =>
    glob
      .replace(/[*?[].*/s, '')
      .split('/')
      .slice(0, -1),
  );
  const differs = first.findIndex((part, depth) => others.some((other) => other[depth] !== part));
  return {
    folder: first.slice(0, differs < 0 ? undefined : differs).join('/'),
    rules: globs.map(({ glob, split }) => ({ pattern: globPattern(glob), split })),
  };
}

const tidy = (glob: string) =>
  glob
    .split('/')
    .filter((part) => part !== '' && part !== '.')
    .join('/');

/** `card` is the header of the data set's README, whose `configs` list its subsets. `wanted` may also be a folder. */
export function chooseSubset(name: string, card: unknown, wanted?: string): Subset & { names: string[] } {
  const configs = z.object({ configs: z.array(configSchema) }).safeParse(card).data?.configs ?? [];
  const names = configs.map(({ config_name }) => config_name);
  const usual = configs.find(
    (each) => each.default || each.config_name === 'default' || configs.length === 1,
  );
  const config = wanted ? configs.find(({ config_name }) => config_name === wanted) : usual;
  if (!config && !wanted && configs.length > 0)
    throw refusal(
      'choose-subset',
      `${name} has several subsets: ${formatList(names, 12)}.`,
      'Choose one with {setting:subset}.',
    );
  const folder = config ? (config.data_dir ?? '') : (wanted ?? '');
  const stated = (config?.data_files ?? []).flatMap<{ glob: string; split?: string }>((each) =>
    typeof each === 'string' ? { glob: each } : each.path.map((glob) => ({ glob, split: each.split })),
  );
  const globs = (stated.length > 0 ? stated : [{ glob: '**' }]).map((each) => ({
    ...each,
    glob: tidy(`${folder}/${each.glob}`),
  }));
  return { ...subsetOfGlobs(globs), names };
}

const READABLE = /\.(parquet|jsonl|ndjson|json|csv|tsv|txt|bin)(\.gz|\.zst)?$/i;
const ABOUT_THE_DATA =
  /(^|\/)(dataset_infos?|dataset_dict|state|config|metadata|readme|license|requirements)\.\w+$/i;
/** A hidden file, or a path that would lead out of the folder. */
const UNWANTED = /(^|\/)[./]|[\\\0]/;
const SPLIT_WORDS = {
  validation: /^(validation|valid|val|dev)$/,
  test: /^(test|testing|eval|evaluation)$/,
  train: /^(train|training)$/,
};

const wordsOf = (text: string) => text.toLowerCase().match(/[a-z]+/g) ?? [];

/** By the last word of a path that names one. */
const splitNamedIn = (text: string): string | undefined =>
  wordsOf(text)
    .flatMap((word) =>
      Object.entries(SPLIT_WORDS).flatMap(([split, names]) => (names.test(word) ? split : [])),
    )
    .at(-1);

/** In the order of their paths. A repository often has the same text in several formats, of which the largest is taken. */
export function shardsOf(files: ListedFile[], { rules }: Subset): Shard[] {
  const shards = files.flatMap(({ path, size }) => {
    const rule = rules.find(({ pattern }) => pattern.test(path));
    if (!rule || size === 0 || !READABLE.test(path) || ABOUT_THE_DATA.test(path) || UNWANTED.test(path))
      return [];
    const split = rule.split ?? splitNamedIn(path) ?? 'train';
    const hidesSplit =
      rules.length > 1 && rule.split !== undefined && splitNamedIn(split) !== splitNamedIn(path);
    return { path, size, split, file: hidesSplit ? `${split.replace(/\W/g, '_')}/${path}` : path };
  });
  const formatOf = ({ path }: Shard) => READABLE.exec(path)?.[1].toLowerCase();
  const byFormat = [...group(shards, formatOf).values()];
  const isStated = rules.some(({ split }) => split);
  const chosen = isStated ? shards : (greatest(byFormat, (each) => sum(each, ({ size }) => size)) ?? []);
  return chosen.sort((a, b) => compareNaturally(a.path, b.path));
}

/** The first shard of each split, and then the next of the split that has the least share, for as long as one fits. */
export function withinLimit(name: string, shards: Shard[], maxSize: number): Shard[] {
  const splits = [...group(shards, ({ split }) => split).values()].map((all) => ({ all, taken: 1 }));
  let bytes = sum(splits, ({ all }) => all[0].size);
  if (bytes > maxSize) {
    const firsts = splits.map(({ all: [{ split, size }] }) => `${split} ${formatBytes(size)}`);
    throw refusal(
      'dataset-too-large',
      `The least that can be fetched of ${name} is ${formatBytes(bytes)}, one file of each split (${formatList(firsts, 6)}). The limit is ${formatBytes(maxSize)}.`,
      'Raise {setting:maxSize}.',
    );
  }
  for (;;) {
    const open = splits.filter(({ all, taken }) => taken < all.length && bytes + all[taken].size <= maxSize);
    const next = least(open, ({ all, taken }) => taken / all.length);
    if (!next) return splits.flatMap(({ all, taken }) => all.slice(0, taken));
    bytes += next.all[next.taken++].size;
  }
}
