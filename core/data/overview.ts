/** What a form shows of the chosen files before anything is tokenized. */
import { surveyPaths, type Skipped, type TextOptions } from './sources.ts';

const MAX_LISTED = 200;

export interface TextOverview {
  files: number;
  bytes: number;
  skippedCount: number;
  skipped: Skipped[];
  /** The fields that can be chosen, and the one that is read. */
  fields: string[];
  field: string | null;
}

export function overviewOf(paths: string[], options: TextOptions): TextOverview {
  const { sources, skipped, fields, undecided } = surveyPaths(paths, options);
  const left = [...skipped, ...undecided.map(({ path }) => ({ path, reason: 'no field chosen' }))];
  return {
    files: sources.length,
    bytes: sources.reduce((total, source) => total + source.bytes, 0),
    skippedCount: left.length,
    skipped: left.slice(0, MAX_LISTED),
    fields,
    field: sources.find((source) => source.field)?.field ?? null,
  };
}
