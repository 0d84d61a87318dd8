/** Deletes a job's or a sweep's folders on its servers, or says what that would do. */
import path from 'node:path';
import { ownership, type Ownership } from '../jobs/store/owner.ts';
import { toProblem } from '../system/errors.ts';
import { formatBytes, formatList, plural } from '../system/units.ts';
import { clearOnServer, type ServerCall } from './client.ts';
import { currentEntry, lastPlaced, readLaunchSpec, type Placement } from './spec/launch-spec.ts';

export interface ServerPlace extends Placement {
  sync: string | null;
  owned: Ownership;
}

export interface ServerOutcome {
  /** The folders, as SERVER:PATH, from which Anneal's files go. */
  cleared: string[];
  /** What stays, and why. */
  notes: string[];
  hasUnpulled: boolean;
}

/** Where these jobs have been sent. One whose record of that is damaged can still be deleted. */
export function placesOf(jobs: string[], notes: string[] = []): ServerPlace[] {
  return jobs.flatMap((job) => {
    try {
      const placed = lastPlaced(job);
      if (!placed) return [];
      const { attempt, placement } = placed;
      return { ...placement, sync: readLaunchSpec(job, attempt).sync, owned: ownership(job, attempt) };
    } catch (error) {
      notes.push(`${toProblem(error).message} So if the job has a folder on a server, that stays.`);
      return [];
    }
  });
}

/** The folders that hold these jobs' folders, each once. `owned` is about the sweep's folder on this machine. */
export function sweepPlaces(jobs: string[], owned: Ownership, notes: string[]): ServerPlace[] {
  const places = new Map<string, ServerPlace>();
  for (const place of placesOf(jobs, notes)) {
    const folder = path.posix.resolve(place.folder, '../..');
    const key = `${place.server.name} ${folder}`;
    if (places.get(key)?.owned !== 'own')
      places.set(key, { ...place, folder, owned: owned === 'own' ? place.owned : owned });
  }
  return [...places.values()];
}

const NOT_OWNED = {
  copy: 'It belongs to the folder that this one was copied from.',
  unknown: 'It may belong to another folder that this one was copied from. If not, delete it there.',
};

/** `local` is the job's or the sweep's folder. With `unpulled`, output that was never pulled goes too. */
export async function deleteOnServers(
  local: string,
  places: ServerPlace[],
  options: { dryRun: boolean; unpulled: boolean },
  context: ServerCall,
): Promise<ServerOutcome> {
  const outcome: ServerOutcome = { cleared: [], notes: [], hasUnpulled: false };
  async function clear({ server: stored, serversFile, work, folder, sync, owned }: ServerPlace) {
    const stays = (why: string) => [`${folder} stays on ${stored.name}. ${why}`];
    if (owned !== 'own') return stays(NOT_OWNED[owned]);
    const server = currentEntry(stored, serversFile);
    const where = `${server.name}:${folder}`;
    try {
      const request = { server, local, remote: { work, folder }, sync, ...options };
      const { unpulled, unpulledBytes, others } = await clearOnServer(request, context);
      outcome.cleared.push(where);
      outcome.hasUnpulled ||= unpulled.length > 0;
      const amount = `${plural(unpulled.length, 'file')}, ${formatBytes(unpulledBytes)}`;
      return [
        unpulled.length > 0 && !options.unpulled
          ? `Output that was never pulled stays in ${where} (${amount}): ${formatList(unpulled, 4)}.`
          : [],
        others.length > 0 ? `What Anneal did not write stays in ${where}: ${formatList(others, 4)}.` : [],
      ].flat();
    } catch (error) {
      if (context.signal.aborted) throw error;
      return stays(toProblem(error).message);
    }
  }
  outcome.notes = (await Promise.all(places.map(clear))).flat();
  return outcome;
}
