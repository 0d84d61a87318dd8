/** Checks a checkpoint's files against the SHA-256 that Anneal stored beside them. Other people's models have none. */
import path from 'node:path';
import { z } from 'zod';
import { readIfIntact } from '../formats/json-file.ts';
import { refusal } from '../system/errors.ts';
import { listFolder, orIfMissing, readChunks, sha256 } from '../system/files.ts';
import { formatList } from '../system/units.ts';

export const STATE_FILE = 'training.json';
export const STEP_FOLDER = /^step-(\d+)$/;

const CHECKSUMS_FORMAT = { version: 1, schema: z.object({ sha256: z.record(z.string(), z.string()) }) };

function compare(folder: string, only?: string[]) {
  const found = { changed: [] as string[], missing: [] as string[] };
  const stored = readIfIntact(path.join(folder, STATE_FILE), CHECKSUMS_FORMAT)?.sha256;
  for (const [name, hash] of Object.entries(stored ?? {})) {
    if (only && !only.includes(name)) continue;
    const actual = orIfMissing(() => sha256(readChunks(path.join(folder, name))), null);
    if (actual !== hash) found[actual === null ? 'missing' : 'changed'].push(name);
  }
  return { ...found, isChecked: stored !== undefined };
}

/** The names of the files that differ from what was saved; of those in `only`, if it is given. A missing one is not among them. */
export const changedFiles = (folder: string, only?: string[]): string[] => compare(folder, only).changed;

/** Whether Anneal saved it, and every file is still there as it was. */
export function isIntact(folder: string): boolean {
  const { changed, missing, isChecked } = compare(folder);
  return isChecked && changed.length + missing.length === 0;
}

/** For the small files that describe a model, which people also edit on purpose. */
export function descriptionNotes(folder: string, names: string[]): string[] {
  const notes: string[] = [];
  readIfIntact(path.join(folder, STATE_FILE), CHECKSUMS_FORMAT, (damage) =>
    notes.push(`${damage} So the weights cannot be checked against their checksums.`),
  );
  for (const name of changedFiles(folder, names))
    notes.push(`${path.join(folder, name)} has been edited or damaged: it does not match its checksum.`);
  return notes;
}

/** The `step-N` folders in the same folder as `entry`, newest first. */
export function stepsBeside(entry: string): string[] {
  const stepOf = (name: string) => Number(STEP_FOLDER.exec(name)?.[1]);
  return listFolder(path.dirname(entry))
    .filter((name) => STEP_FOLDER.test(name))
    .sort((a, b) => stepOf(b) - stepOf(a))
    .map((name) => path.join(path.dirname(entry), name));
}

export function damagedCheckpoint(folder: string, changed: string[]): Error {
  const intact = stepsBeside(folder).find((other) => other !== folder && isIntact(other));
  return refusal(
    'damaged-checkpoint',
    `The checkpoint ${folder} is damaged: ${formatList(changed)} ${changed.length > 1 ? 'do' : 'does'} not match the checksum that was saved with it.`,
    `${intact ? `The newest intact one is ${intact}.` : 'Restore it from a copy.'} If you changed it on purpose, delete its ${STATE_FILE}.`,
  );
}

/** It reads these files whole, so call it where they are about to be loaded. */
export function requireUnchanged(folder: string, names: string[]): void {
  const changed = changedFiles(folder, names);
  if (changed.length > 0) throw damagedCheckpoint(folder, changed);
}
