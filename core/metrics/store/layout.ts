/** Decides which columns make up each series of a run, where restarts cut them, and what the series is called. */
import { LOG_FORMATS, type LogFormat } from '../readers/reader.ts';
import type { Column, StoredSource } from './catalog.ts';
import { folderOf, separateRuns } from './fresh-starts.ts';

export interface Piece {
  column: Column;
  source: StoredSource;
  /** A restart supersedes its points from this step on. */
  before: number;
  /** The source that restarted. */
  supersededBy?: StoredSource;
  /** It is added to its steps. */
  shift: number;
}

export interface Layout {
  name: string;
  format: LogFormat;
  /** In the order of their steps. */
  pieces: Piece[];
  /** Sources in other formats that have the series too. */
  hidden: Piece[];
  /** Its name's prefix, if it is of an earlier run in the same logs. */
  earlierRun?: string;
}

/** The sources go on from one another. */
function piecesByName(sources: StoredSource[]): Map<string, Piece[]> {
  const series = new Map<string, Piece[]>();
  for (const source of sources) {
    const cut = (pieces: Piece[], step: number) => {
      for (const piece of pieces)
        if (step < piece.before && step <= piece.column.all.lastStep)
          [piece.before, piece.supersededBy] = [step, source];
    };
    for (const { from, columns } of source.segments) {
      if (from !== null) for (const pieces of series.values()) cut(pieces, from);
      for (const column of columns) {
        const pieces = series.get(column.name) ?? [];
        const previous = pieces.at(-1);
        // Each attempt counts a GPU's seconds from its own start.
        const shift =
          source.format === 'gpus' && previous ? previous.shift + previous.column.all.lastStep : 0;
        if (source.format !== 'gpus') cut(pieces, column.all.firstStep);
        pieces.push({ column, source, before: Infinity, shift });
        series.set(column.name, pieces);
      }
    }
  }
  return series;
}

/** The sources share a format and a group. The last run among them has the plain names. */
function layOutGroup(sources: StoredSource[]): Layout[] {
  return separateRuns(sources).flatMap((run, index, runs) => {
    const earlierRun = index < runs.length - 1 ? folderOf(run[0]).replace(/^\.$/, 'earlier') : undefined;
    return [...piecesByName(run)].flatMap(([name, pieces]) =>
      pieces.every(({ column, before }) => before <= column.all.firstStep)
        ? []
        : {
            name: earlierRun ? `${earlierRun}/${name}` : name,
            format: run[0].format,
            pieces,
            hidden: [],
            earlierRun,
          },
    );
  });
}

export function layOut(sources: StoredSource[]): Layout[] {
  /** By name, and then by group. */
  const found = new Map<string, Map<string, Layout>>();
  for (const format of LOG_FORMATS) {
    const ofFormat = sources.filter((source) => source.format === format);
    for (const group of new Set(ofFormat.map((source) => source.group)))
      for (const layout of layOutGroup(ofFormat.filter((source) => source.group === group))) {
        const groups = found.get(layout.name) ?? new Map<string, Layout>();
        const preferred = groups.get(group);
        if (preferred) preferred.hidden.push(layout.pieces[layout.pieces.length - 1]);
        else found.set(layout.name, groups.set(group, layout));
      }
  }

  const isBare = (groups: Map<string, Layout>) => groups.size === 1 || groups.has('');
  const taken = new Set([...found].flatMap(([name, groups]) => (isBare(groups) ? name : [])));
  return [...found.values()].flatMap((groups) =>
    [...groups].map(([group, layout]) => {
      if (groups.size === 1 || group === '') return layout;
      let name = `${group}/${layout.name}`;
      for (let number = 2; taken.has(name); number++) name = `${group}/${layout.name} (${number})`;
      taken.add(name);
      return { ...layout, name };
    }),
  );
}
