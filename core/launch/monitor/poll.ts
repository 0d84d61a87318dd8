/** Asks a server about its attempts in one round trip, and copies what their logs and metrics have gained. */
import fs from 'node:fs';
import { statIfPresent } from '../../system/files.ts';
import type { CargoByKind, Voyage } from '../spec/artifacts.ts';
import type { Placement } from '../spec/launch-spec.ts';
import { filesOf, isOpen } from '../spec/status.ts';
import { bashWords, serverScript, Unreachable, type Line } from '../transfer/remote-shell.ts';

const DEADLINE_MS = 90_000;

export interface Placed extends Voyage {
  placement: Placement;
}

/** The lines that resources/server/look.sh printed for one attempt, by their first word. */
export type Sighting = Partial<Record<string, string>>;

export const decoded = (base64 = ''): Buffer => Buffer.from(base64, 'base64');

function question(job: Placed, cargoes: CargoByKind): string {
  const files = filesOf(job);
  // What is here says how far the copy has come, so nothing is lost or doubled whenever it is cut off.
  const offsets = [files.log, files.metrics].map((file) => String(statIfPresent(file)?.size ?? 0));
  const request = (['kill', 'stop'] as const).find((name) => fs.existsSync(files[name])) ?? '';
  const watched = cargoes[job.kind]?.snapshots?.folder ?? [];
  const attempt = `${job.placement.folder}/attempts/${job.attempt}`;
  return `look ${bashWords([attempt, ...offsets, request].concat(watched))}`;
}

function mirror(job: Placed, { log, metrics, progress }: Sighting): void {
  if (!isOpen(job)) return;
  const files = filesOf(job);
  if (log) fs.appendFileSync(files.log, decoded(log));
  if (metrics) fs.appendFileSync(files.metrics, decoded(metrics));
  if (!progress) return;
  fs.writeFileSync(`${files.progress}.new`, decoded(progress));
  fs.renameSync(`${files.progress}.new`, files.progress);
}

/** The jobs share a work folder. Only one look at them may be under way. */
export async function look(
  line: Line,
  jobs: Placed[],
  cargoes: CargoByKind,
  askSlurm: boolean,
): Promise<Sighting[]> {
  const { name, setup = '' } = line.server;
  const { work } = jobs[0].placement;
  const script = [serverScript('common', 'look'), ...jobs.map((job) => question(job, cargoes)), 'true'];
  const variables = { work, setup, ask_slurm: askSlurm ? 'yes' : '' };
  const said = await line.run('look at its jobs', script.join('\n'), { variables, deadlineMs: DEADLINE_MS });
  if (said.startsWith('unmounted')) {
    const hint = 'If its disk is not mounted, wait for that. If it was deleted, forget the job.';
    throw new Unreachable({
      code: 'no-work-folder',
      message: `${name} has no ${work}.`,
      hint,
      refused: false,
    });
  }
  const sightings: Sighting[] = [];
  for (const text of said.split('\n')) {
    const [key] = text.split(' ', 1);
    if (key === 'job') sightings.push({});
    else if (key && sightings.length > 0) sightings[sightings.length - 1][key] = text.slice(key.length + 1);
  }
  sightings.forEach((sighting, index) => mirror(jobs[index], sighting));
  return sightings;
}
