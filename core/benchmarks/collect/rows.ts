/** Adds Anneal's own columns to the rows of a file, and spools the rows in blocks that share their labels. */
import { LABEL_CELLS, Labeller, RESERVED_COLUMNS } from '../labels/labels.ts';
import { commonMetrics, familyOf, hasFailed } from '../labels/metrics.ts';
import type { FileLocation } from '../labels/path-labels.ts';
import type { Profile } from '../labels/profile.ts';
import { Cells } from '../reading/cells.ts';
import { SpoolWriter, type Spool } from '../store/spool.ts';
import type { FileRows } from './read-file.ts';

const BLOCK_CELLS = 20_000;

export interface SpoolJob {
  profile: Profile;
  /** The spool to write. */
  file: string;
  /** Whether it must survive a loss of power, as that of a stored table must. */
  durably: boolean;
}

export class RowWriter {
  private readonly spool: SpoolWriter;
  private readonly labeller: Labeller;
  private readonly addMetrics: ReturnType<typeof commonMetrics>;
  readonly finish: () => Spool;

  constructor({ profile, file, durably }: SpoolJob) {
    this.spool = new SpoolWriter(file);
    this.labeller = new Labeller(profile);
    this.addMetrics = commonMetrics(profile);
    this.finish = () => this.spool.finish(durably);
  }

  get isFull(): boolean {
    return this.spool.isFull;
  }

  /** Returns the number of rows. */
  write(location: FileLocation, { sourceFormat, names, parts }: FileRows): number {
    this.spool.checkRoom(names);
    const reserved = RESERVED_COLUMNS.filter((name) => names.has(name));
    const labels = LABEL_CELLS.filter((name) => names.has(name) || name === 'gpu_name');
    if (sourceFormat === 'csv')
      labels.push(...['model', 'engine_version'].filter((name) => !names.has(name)));
    let block: { key: string; meta?: Cells; shared: Cells; rows: Cells[] } | undefined;
    let count = 0;
    const flush = () => block?.rows.length && this.spool.add(block.shared, block.rows.splice(0));

    for (const { reader, meta, entries } of parts)
      for (const entry of entries) {
        const { cells, repetition } = entry;
        let key = reader.format;
        for (const name of labels) if (cells.has(name)) key += `\n${name}\n${cells.get(name)}`;
        const isLabelled = key !== reader.format;
        if (block?.key !== key || block.meta !== meta) {
          flush();
          const own = new Cells();
          for (const name of labels) own.put(name, cells.get(name), 'row');
          const shared = this.labeller.sharedCells(location, sourceFormat, reader, meta, own);
          block = { key, meta, shared, rows: [] };
        }
        const { shared } = block;
        if (isLabelled) for (const name of labels) cells.delete(name);

        const failed = hasFailed(entry);
        const theirs = reserved.map((name) => [name, cells.take(name)] as const);
        cells.set('metric_family', familyOf(reader, entry, shared));
        cells
          .set('rep_index', String(repetition ?? 0))
          .set('is_aggregate', repetition === null ? '1' : '0')
          .set('is_failed', failed ? '1' : '0');
        for (const [name, value] of theirs)
          if (value !== (cells.get(name) ?? shared.get(name))) cells.put(`row_${name}`, value, 'row');
        // The lab's aggregates are over the repetitions that succeeded.
        if (reader.isLab && repetition === null && !cells.has('n_reps'))
          cells.put('n_reps', cells.get('n_ok'), 'row');
        this.addMetrics(entry, failed);
        // A row's own value wins over its file's, which is kept beside it.
        cells.forEach((value, name) => {
          const other = shared.get(name);
          if (other !== undefined && other !== value)
            cells.put(`${meta?.has(name) ? 'env' : 'path'}_${name}`, other, 'file');
        });
        count++;
        if (block.rows.push(cells) * cells.size >= BLOCK_CELLS) flush();
      }
    flush();
    return count;
  }
}
