/** Checks a checkpoint of Anneal's against its checksums. People open damaged ones to look at them, so that stays allowed. */
import path from 'node:path';
import { DESCRIPTION_FILES } from '../../models/checkpoint.ts';
import { changedFiles, descriptionNotes, requireUnchanged } from '../../models/checksums.ts';
import type { WeightSource } from './source.ts';

const weightNames = ({ files }: WeightSource) => files.map((file) => path.basename(file));

/** It reads the weights whole, and with `everyFile` the optimizer's state too. */
export function damageNotes(source: WeightSource, everyFile = false): string[] {
  const changed = changedFiles(source.folder, everyFile ? undefined : weightNames(source))
    .filter((name) => !DESCRIPTION_FILES.includes(name))
    .map((name) => `The checkpoint is damaged: ${name} does not match the checksum that was saved with it.`);
  return [...changed, ...descriptionNotes(source.folder, DESCRIPTION_FILES)];
}

/** For work whose result would pass the damage on without the checksum that shows it. Returns notes on the other files. */
export function requireIntact(source: WeightSource): string[] {
  requireUnchanged(source.folder, weightNames(source));
  return descriptionNotes(source.folder, DESCRIPTION_FILES);
}
