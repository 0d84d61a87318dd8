/**
 * Stores the filters, the query and the other choices with which the window shows a table. They are in the workspace,
 * since a browser's own storage is lost when `anneal serve` gets another port.
 */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readRecord, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import { AnnealError } from '../../system/errors.ts';
import { requireTable, viewFile } from '../store/tables.ts';
import { comparisonSchema, rowsSchema, summarySchema } from './requests.ts';

export const viewSchema = z
  .object({
    ...rowsSchema.pick({ filters: true, kind: true, sort: true }).shape,
    ...summarySchema.pick({ groups: true, metric: true, mix: true }).shape,
    charted: comparisonSchema.pick({ experiment: true, metric: true, axis: true, best: true }),
    /** The columns that the user has shown or hidden. */
    shown: z.record(z.string(), z.boolean().optional()),
    sql: z.string(),
  })
  .partial();
export type View = z.infer<typeof viewSchema>;

const FORMAT: RecordFormat<View> = { version: 1, schema: viewSchema };

/** A damaged view counts as none. */
export function readView(table: string): View {
  try {
    return readRecord(viewFile(table), FORMAT) ?? {};
  } catch (error) {
    if (error instanceof AnnealError) return {};
    throw error;
  }
}

export function saveView(table: string, view: View): void {
  const file = viewFile(requireTable(table).name);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  writeRecord(file, FORMAT, view);
}
