/** Stores views of the Runs screen. Each has a file of its own, so that neither another window nor damage can cost the rest. */
import fs from 'node:fs';
import { z } from 'zod';
import { readRecord, writeRecord, type RecordFormat } from '../formats/json-file.ts';
import { newId } from '../jobs/store/registry.ts';
import { AnnealError, refusal, toProblem, type Problem } from '../system/errors.ts';
import { listFolder, remove } from '../system/files.ts';
import { withLock } from '../system/lock.ts';
import { workspacePath } from '../system/paths.ts';
import {
  MAX_VIEWS,
  presentViewSchema,
  runViewSchema,
  viewIdSchema,
  type PresentView,
  type RunView,
} from './run-view.ts';

export interface SavedView {
  id: string;
  name: string;
  view: RunView;
}

export interface SavedViews {
  /** By name. */
  saved: SavedView[];
  unreadable: { id: string; problem: Problem }[];
}

const SAVED_FORMAT: RecordFormat<Omit<SavedView, 'id'>> = {
  version: 1,
  schema: z.object({ name: z.string(), view: runViewSchema }),
};
const PRESENT_FORMAT: RecordFormat<PresentView> = { version: 1, schema: presentViewSchema };

const FOLDER = 'run-views';
const fileOf = (id: string) => workspacePath(FOLDER, `${id}.json`);
const locked = <T>(work: () => T) => withLock(workspacePath(FOLDER, '.lock'), work);

export function listViews(): SavedViews {
  const views: SavedViews = { saved: [], unreadable: [] };
  for (const id of listFolder(workspacePath(FOLDER)).map((name) => name.replace(/\.json$/, ''))) {
    if (!viewIdSchema.safeParse(id).success) continue;
    try {
      const record = readRecord(fileOf(id), SAVED_FORMAT);
      if (record) views.saved.push({ id, ...record });
    } catch (error) {
      views.unreadable.push({ id, problem: toProblem(error) });
    }
  }
  views.saved.sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
  return views;
}

function write(id: string, name: string, view: RunView): SavedView {
  const others = listViews().saved.filter((other) => other.id !== id);
  if (others.some((other) => other.name === name))
    throw refusal('duplicate-name', `A view is already called "${name}".`, 'Choose another name.');
  if (others.length >= MAX_VIEWS)
    throw refusal('too-many-views', `A workspace holds at most ${MAX_VIEWS} views.`, 'Delete one first.');
  writeRecord(fileOf(id), SAVED_FORMAT, { name, view });
  return { id, name, view };
}

export const addView = (name: string, view: RunView): Promise<SavedView> =>
  locked(() => write(newId(), name, view));

/** What is not given stays as it is stored, which another window may have changed. */
export function changeView(id: string, change: { name?: string; view?: RunView }): Promise<SavedView> {
  return locked(() => {
    const stored = readRecord(fileOf(id), SAVED_FORMAT);
    if (!stored) throw refusal('no-such-view', 'That view has been deleted.', 'Save it as a new one.');
    return write(id, change.name ?? stored.name, change.view ?? stored.view);
  });
}

export const deleteView = (id: string): Promise<void> => locked(() => remove(fileOf(id)));

/** Null if there is none that can be read. The screen then starts afresh. */
export function readPresentView(): PresentView | null {
  try {
    return readRecord(fileOf('present'), PRESENT_FORMAT);
  } catch (error) {
    if (error instanceof AnnealError) return null;
    throw error;
  }
}

export function writePresentView(present: PresentView): void {
  fs.mkdirSync(workspacePath(FOLDER), { recursive: true });
  writeRecord(fileOf('present'), PRESENT_FORMAT, present);
}
