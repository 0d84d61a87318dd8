/** What a download has brought and left, and the words for that. */
import { formatBytes, formatList, plural } from '../../system/units.ts';

export interface Fetched {
  files: number;
  bytes: number;
  /** How many files and checkpoints the server has to offer, whether or not they were here already. */
  found: number;
  /** What was being written just then, or is damaged or unreadable on the server. */
  unverified: string[];
  /** Where the user's own file, or change to a file, stayed in the place of the server's. */
  kept: string[];
  /** Links that were made, and whose targets are not in the command's output. */
  outside: string[];
  /** Links that this machine cannot make. */
  unlinked: string[];
  /** Jobs' folders that are gone from their servers, or empty, as SERVER:PATH. */
  missing: string[];
}

export function nothingFetched(): Fetched {
  return { files: 0, bytes: 0, found: 0, unverified: [], kept: [], outside: [], unlinked: [], missing: [] };
}

/** `prefix` goes before the names of `more`. */
export function addFetched(total: Fetched, more: Fetched, prefix: string): void {
  for (const key of ['files', 'bytes', 'found'] as const) total[key] += more[key];
  for (const key of ['unverified', 'kept', 'outside', 'unlinked'] as const)
    total[key] = total[key].concat(more[key].map((name) => prefix + name));
  total.missing.push(...more.missing);
}

export const describeMissing = (missing: string[]): string =>
  `${formatList(missing, 3)} ${missing.length > 1 ? 'are' : 'is'} gone or empty, so nothing can be pulled from there.`;

export function pullWarnings({ unverified, kept, outside, unlinked, missing }: Fetched): string[] {
  const warnings: [string[], string][] = [
    [missing, describeMissing(missing)],
    [
      unverified,
      `${formatList(unverified)} changed on the way, or is damaged or unreadable there, and was not downloaded. Pull again.`,
    ],
    [
      kept,
      `Kept as it is here, though the server's differs: ${formatList(kept)}. To get the server's, move yours away and pull again.`,
    ],
    [
      outside,
      `Only the link was downloaded, since its target is outside the output folder: ${formatList(outside)}.`,
    ],
    [
      unlinked,
      `Symbolic links cannot be made here, so these were left out: ${formatList(unlinked)}. On Windows, turn on Developer Mode and pull again.`,
    ],
  ];
  return warnings.flatMap(([names, text]) => (names.length > 0 ? text : []));
}

/** `folder` is named where the reader does not have it before them. */
export function pullSummary(pulled: Fetched & { warnings: string[] }, folder?: string): string {
  const { files, bytes, found, warnings } = pulled;
  if (files > 0)
    return `${plural(files, 'file')} downloaded (${formatBytes(bytes)})${folder ? ` to ${folder}` : ''}.`;
  if (warnings.length > 0) return 'Nothing was downloaded.';
  if (found === 0) return 'The server has no output to download.';
  return folder ? `${folder} is up to date.` : 'Everything is here.';
}
