/** Finds the files that a path template stands for, on the machine that runs this. */
import fs from 'node:fs';
import path from 'node:path';
import { listFolder, statIfPresent } from '../../system/files.ts';
import { expandHome } from '../../system/paths.ts';
import { formatPlaceholder, parseTemplate, type Placeholder, type TemplateValues } from './template.ts';

/** Text; any text within a name; or a number that is to be found. */
type Piece = string | { any: true } | Placeholder;

export interface FoundFile {
  path: string;
  /** The number in the place of the open placeholder. */
  number?: number;
}

/** The template's root, and the pieces of each name below it. A `*` in the template is a wildcard, but not one in a value. */
function splitPath(template: string, values: TemplateValues, dir: string, open?: string) {
  const pieces = parseTemplate(template).flatMap((piece): Piece[] => {
    if (typeof piece === 'string')
      return piece.split(/(\*)/).map((part) => (part === '*' ? { any: true } : part));
    return piece.name === open ? [piece] : [formatPlaceholder(piece, values).join(',')];
  });
  const fixed = pieces.findIndex((piece) => typeof piece !== 'string');
  const start = expandHome((pieces.slice(0, fixed < 0 ? undefined : fixed) as string[]).join(''));
  const { root } = path.parse(start);
  const names: Piece[][] = [[]];
  for (const piece of [start.slice(root.length), ...(fixed < 0 ? [] : pieces.slice(fixed))]) {
    const [first, ...others] =
      typeof piece === 'string' ? piece.split(path.sep === '/' ? '/' : /[\\/]/) : [piece];
    names[names.length - 1].push(first);
    names.push(...others.map((name) => [name]));
  }
  return { root: path.resolve(dir, root), names };
}

function matchName(pieces: Piece[], { path: folder, number }: FoundFile): FoundFile[] {
  if (pieces.every((piece) => typeof piece === 'string'))
    return [{ path: path.join(folder, pieces.join('')), number }];
  const numbers = pieces.filter((piece) => typeof piece === 'object' && 'name' in piece);
  const source = pieces.map((piece) =>
    typeof piece === 'string'
      ? piece.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
      : 'any' in piece
        ? '.*?'
        : '(?<!\\d)(\\d+)(?!\\d)',
  );
  const pattern = new RegExp(`^${source.join('')}$`, 's');
  return listFolder(folder).flatMap((name) => {
    const digits = pattern.exec(name)?.slice(1);
    if (!digits) return [];
    const found = number ?? (numbers.length > 0 ? Number(digits[0]) - numbers[0].offset : undefined);
    const agrees = numbers.every(
      (piece, i) => formatPlaceholder(piece, { [piece.name]: found as number })[0] === digits[i],
    );
    return agrees ? { path: path.join(folder, name), number: found } : [];
  });
}

/** Oldest first. `open` names a placeholder that matches any number. */
export function findFiles(template: string, values: TemplateValues, dir: string, open?: string): FoundFile[] {
  const { root, names } = splitPath(template, values, dir, open);
  return names
    .reduce<FoundFile[]>((found, name) => found.flatMap((each) => matchName(name, each)), [{ path: root }])
    .flatMap((found) => {
      const stats = statIfPresent(found.path);
      return stats ? { found, time: stats.mtimeMs } : [];
    })
    .sort((a, b) => a.time - b.time)
    .map(({ found }) => found);
}

/** A file stands for itself. Links within a folder are not followed. */
export function filesUnder(target: string): string[] {
  if (!statIfPresent(target)?.isDirectory()) return [target];
  return fs.readdirSync(target, { withFileTypes: true }).flatMap((entry) => {
    const inner = path.join(target, entry.name);
    return entry.isDirectory() ? filesUnder(inner) : inner;
  });
}

const WEIGHTS_FILE = /\.(bin|ckpt|distcp|h5|keras|msgpack|np[yz]|pkl|pth?|safetensors)$/i;

/**
 * Whether a save left only a name: an empty file, or a folder with no content or with empty weights. Other empty files
 * in a folder are usual, as marks that it is complete.
 */
function isEmptyCheckpoint(target: string): boolean {
  const isEmpty = (file: string) => !statIfPresent(file)?.size;
  if (!statIfPresent(target)?.isDirectory()) return isEmpty(target);
  try {
    const files = filesUnder(target).filter((file) => !path.basename(file).startsWith('.'));
    return files.every(isEmpty) || files.some((file) => WEIGHTS_FILE.test(file) && isEmpty(file));
  } catch {
    // Not for this user to list, or changing just now. The trainer will tell.
    return false;
  }
}

/**
 * The trunk's checkpoints by branch point, ascending, and apart from them those that are empty. Of several for one
 * point, the newest counts.
 */
export function findCheckpoints(pattern: string, values: TemplateValues, dir: string) {
  const found = findFiles(pattern, values, dir, 'branch').sort((a, b) => Number(a.number) - Number(b.number));
  const [saved, empty] = [new Map<number, string>(), new Map<number, string>()];
  for (const { path: file, number } of found)
    (isEmptyCheckpoint(file) ? empty : saved).set(number as number, file);
  return { saved, empty };
}
