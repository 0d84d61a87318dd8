/** Finishes the rows of a reading, and writes them in blocks that share their labels. */
import { LABEL_CELLS, Labeller, RESERVED } from '../labels/labels.ts';
import { commonMetrics, familyOf, hasFailed } from '../labels/measures.ts';
import type { Place } from '../labels/path-facts.ts';
import type { Profile } from '../labels/profile.ts';
import { Cells } from '../reading/cells.ts';
import type { Reading } from './read-file.ts';
import type { HarvestWriter } from './spool.ts';

const BLOCK_CELLS = 20_000;

export class RowWriter {
  private readonly harvest: HarvestWriter;
  private readonly labeller: Labeller;
  private readonly addMetrics: ReturnType<typeof commonMetrics>;

  constructor(profile: Profile, harvest: HarvestWriter) {
    this.harvest = harvest;
    this.labeller = new Labeller(profile);
    this.addMetrics = commonMetrics(profile);
  }

  /** Returns how many. */
  write(place: Place, { sourceFormat, names, parts }: Reading): number {
    this.harvest.checkRoom(names);
    const reserved = RESERVED.filter((name) => names.has(name));
    const labels = LABEL_CELLS.filter((name) => names.has(name) || name === 'gpu_name');
    if (sourceFormat === 'csv')
      labels.push(...['model', 'engine_version'].filter((name) => !names.has(name)));
    let block: { key: string; meta?: Cells; shared: Cells; rows: Cells[] } | undefined;
    let count = 0;
    const flush = () => block?.rows.length && this.harvest.add(block.shared, block.rows.splice(0));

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
          block = {
            key,
            meta,
            shared: this.labeller.shared(place, sourceFormat, reader, meta, own),
            rows: [],
          };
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
