/** Tells whether dropped files and folders hold other tools' logs, from a look at the nearest of their files. */
import path from 'node:path';
import { statIfPresent } from '../../system/files.ts';
import { readerOf } from '../readers/names.ts';
import { wandbSources } from '../readers/wandb.ts';
import { peek } from './peek.ts';
import { candidatesUnder, isCsv } from './walk.ts';

const [MOST_LISTED, MOST_TABLES] = [20_000, 12];

/** What may be text to train on, or results. */
const DATA = /\.(txt|text|md|jsonl|ndjson|tsv|parquet|gz|zst)$/i;
const BESIDE_LOGS = /^(readme|license|requirements|merges|vocab|notes|std(out|err)|out(put)?)\b|log/i;

export interface DroppedLogs {
  /** Nothing among them looks like text or results. */
  areAlone: boolean;
  /** They are all CSV files, which have other uses too. */
  areTables: boolean;
}

function isLogTable(file: string): boolean {
  const reader = readerOf(path.basename(file));
  try {
    return wandbSources(file) !== null || (reader !== undefined && peek(file, reader).series !== null);
  } catch {
    // A file that cannot be read is no evidence either way.
    return false;
  }
}

export function detectLogs(paths: string[]): DroppedLogs | undefined {
  let [listed, hasData] = [0, false];
  function goesOn(name: string): boolean {
    hasData ||= DATA.test(name) && !BESIDE_LOGS.test(name);
    return ++listed <= MOST_LISTED;
  }
  const walk = { goesOn, note() {}, visited: new Set<string>() };
  const files = paths.flatMap((each) => {
    const kind = statIfPresent(each);
    if (kind?.isDirectory()) return [...candidatesUnder(each, walk)];
    return kind?.isFile() && goesOn(path.basename(each)) ? each : [];
  });
  const formatOf = (file: string) => readerOf(path.basename(file))?.format ?? 'settings';
  const hasOthers = files.some((file) => !isCsv(file) && formatOf(file) !== 'settings');
  const areLogs = files.filter(isCsv).slice(0, MOST_TABLES).map(isLogTable);
  if (!hasOthers && !areLogs.includes(true)) return undefined;
  const isOneTable = paths.some(isCsv);
  return { areAlone: !hasData && !isOneTable && !areLogs.includes(false), areTables: !hasOthers };
}
