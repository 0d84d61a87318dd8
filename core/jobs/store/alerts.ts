/** An attempt's alerts: what the user should know while it still runs. It has at most one of each kind. */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readTextIfPresent } from '../../system/files.ts';
import { attemptFiles } from './folder.ts';

export const ALERTS_FILE = 'alerts.jsonl';

const alertSchema = z.object({
  kind: z.enum(['loss-not-finite', 'gpu-idle']),
  /** A sentence, which may quote the name of a series. */
  message: z.string(),
  raisedAt: z.string(),
});
export type Alert = z.infer<typeof alertSchema>;

const fileOf = (folder: string, attempt: number) =>
  path.join(attemptFiles(folder, attempt).root, ALERTS_FILE);

function parseLine(line: string): Alert | [] {
  try {
    return alertSchema.parse(JSON.parse(line));
  } catch {
    return [];
  }
}

export function readAlerts(folder: string, attempt: number): Alert[] {
  const file = fileOf(folder, attempt);
  // Most jobs have none, and a list of them should not pay for an exception each.
  const alerts = ((fs.existsSync(file) && readTextIfPresent(file)) || '')
    .split('\n')
    .filter(Boolean)
    .flatMap(parseLine);
  return alerts.filter((alert) => alert === alerts.find(({ kind }) => kind === alert.kind));
}

/** It appends, since a worker and the supervisor may both raise one. The first of a kind stands. */
export function raiseAlert(folder: string, attempt: number, kind: Alert['kind'], message: string): void {
  const alert: Alert = { kind, message, raisedAt: new Date().toISOString() };
  // The line end in front closes a line that a power cut has torn.
  fs.appendFileSync(fileOf(folder, attempt), `\n${JSON.stringify(alert)}\n`);
}
