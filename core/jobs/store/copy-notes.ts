/** What the user should know about the copies of a job's series from its server, such as a file that was left out. */
import path from 'node:path';
import { z } from 'zod';
import { readIfIntact, writeRecord, type RecordFormat } from '../../formats/json-file.ts';

export const COPY_NOTES_FILE = 'copy-notes.json';
const MOST_NOTES = 20;

const FORMAT: RecordFormat<{ notes: string[] }> = {
  version: 1,
  schema: z.object({ notes: z.array(z.string()) }),
};

export const readCopyNotes = (folder: string): string[] =>
  readIfIntact(path.join(folder, COPY_NOTES_FILE), FORMAT)?.notes ?? [];

/** A note that the job has already is not added again. */
export function addCopyNote(folder: string, note: string): void {
  const notes = readCopyNotes(folder);
  if (notes.length < MOST_NOTES && !notes.includes(note))
    writeRecord(path.join(folder, COPY_NOTES_FILE), FORMAT, { notes: [...notes, note] });
}
