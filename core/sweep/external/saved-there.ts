/** What a sweep's servers have of another trainer's checkpoints. */
import path from 'node:path';
import { askServer, serverFacts } from '../../launch/client.ts';
import type { RemoteOptions } from '../../launch/placement/choose.ts';
import { currentEntry } from '../../launch/spec/launch-spec.ts';
import { workingFolder } from '../../launch/transfer/send.ts';
import { byTrunk } from '../design/design.ts';
import { stateIn, type Order } from '../graph.ts';
import { pathOnServer } from '../on-servers.ts';
import { sweepFiles } from '../record.ts';
import { trunkJobFolders, trunkTask } from './command-graph.ts';
import type { Saved, SavedQuestion } from './saved.ts';
import { parseCommandTask } from './task.ts';
import type { CommandTrainer } from './trainer.ts';

function wantedTrunks({ record, wanted }: Order) {
  return byTrunk(record.trunks, wanted).map(([trunk, branches]) => ({
    trunk,
    points: [...new Set(branches.map(({ branch }) => branch))],
  }));
}

/** For a dry run, which reaches no server: what a trunk has trained, or no command could train, is taken to be there. */
export function assumeSaved(order: Order, trainer: CommandTrainer): Map<string, Saved> {
  const entries = wantedTrunks(order).map(({ trunk, points }): [string, Saved] => {
    const done = trunkJobFolders(order.folder, trunk).filter((job) => stateIn(job)?.state === 'done');
    const made = done.flatMap((job) => parseCommandTask(job).points);
    const absent =
      trainer.trunk && order.only !== 'decay' ? points.filter((point) => !made.includes(point)) : [];
    return [trunk.name, { absent, missing: { where: trunk.name, wanted: [], present: [] } }];
  });
  return new Map(entries);
}

export async function askSaved(
  order: Order,
  trainer: CommandTrainer,
  how: RemoteOptions,
): Promise<Map<string, Saved>> {
  const { record } = order;
  const { servers, terms } = record.remote as NonNullable<typeof record.remote>;
  const saved = new Map<string, Saved>();
  for (const stored of servers) {
    const asked = wantedTrunks(order).filter(({ trunk }) => trunk.server === stored.name);
    if (asked.length === 0) continue;
    const server = currentEntry(stored, terms.serversFile);
    const facts = await serverFacts(server, how);
    const trunks = asked.map(({ trunk, points }) => ({
      folder: `${facts.work}/${pathOnServer(order, path.join(sweepFiles(order.folder).trunks, trunk.name))}`,
      task: trunkTask(record, trainer, trunk, points),
    }));
    const cwd = workingFolder({ ...terms, path: pathOnServer(order, order.folder) }, facts);
    const question: SavedQuestion = { cwd, synced: terms.sync !== null, trunks };
    for (const [index, { absent, missing }] of (
      await askServer<Saved[]>(server, 'saved', question, how)
    ).entries())
      saved.set(asked[index].trunk.name, {
        absent,
        missing: { ...missing, where: `${server.name}:${missing.where}` },
      });
  }
  return saved;
}
