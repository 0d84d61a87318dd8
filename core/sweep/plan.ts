/** Checks a request against its files, the machine and the sweep that exists. It writes nothing. */
import fs from 'node:fs';
import type { Hardware } from '../engines/choose-layout.ts';
import { hasJob } from '../jobs/store/folder.ts';
import { refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import type { RunSources } from '../train/run/files.ts';
import type { Design } from './design/design.ts';
import { sweepMismatch } from './design/mismatch.ts';
import type { SweepRequest } from './design/schema.ts';
import type { CommandTrainer } from './external/trainer.ts';
import type { RemoteTexts } from './input-planner.ts';
import { planExternal } from './plan-external.ts';
import { planOwn } from './plan-own.ts';
import type { PlannedTasks } from './plan-tasks.ts';
import { hasSweep, readSweep, sweepOutputs, type BuiltInTrainer, type SweepRecord } from './record.ts';

export interface SweepPlan extends Design {
  existing: SweepRecord | null;
  trainer: { own: Omit<BuiltInTrainer, 'engine' | 'cpu' | 'notes'> } | { command: CommandTrainer };
  /** The lists of text files that are new to the sweep, by their names among its inputs. */
  sources: Map<string, RunSources>;
  /** Null unless the request names some. */
  tasks: PlannedTasks | null;
  /** The start of the text, and the most memory that a new trunk takes. Null if none is new. */
  preview: { excerpt: string; memoryBytes: number } | null;
}

function existingSweep(out: string | undefined): SweepRecord | null {
  if (!out) return null;
  if (hasSweep(out)) return readSweep(out);
  const taken = (message: string) => refusal('out-taken', message, 'Choose another {setting:out}.');
  if (statIfPresent(out)?.isDirectory() === false) throw taken(`${out} is a file.`);
  if (hasJob(out)) throw taken(`${out} holds a run, not a sweep.`);
  const used = sweepOutputs(out).find((target) => fs.existsSync(target));
  if (used) throw taken(`${used} exists, and the sweep would write into it.`);
  return null;
}

export function planSweep(request: SweepRequest, hardware: Hardware, texts?: RemoteTexts): SweepPlan {
  const existing = existingSweep(request.out);
  const stored = existing?.trainer;
  const command = stored && 'command' in stored ? (request.trainer ?? stored.command) : request.trainer;
  if (!command) return planOwn(request, existing, hardware, texts);
  if (stored && 'own' in stored) throw sweepMismatch('as its trainer', "Anneal's own", 'a command');
  const design = planExternal(request, existing, command);
  return { ...design, existing, trainer: { command }, sources: new Map(), tasks: null, preview: null };
}
