/** A sweep on servers: which trunk goes where, and the tickets of its jobs. */
import path from 'node:path';
import { deviceOf } from '../engines/interface/choice.ts';
import type { EngineRequest } from '../engines/interface/names.ts';
import type { RemoteLaunch } from '../jobs/store/folder.ts';
import { candidatesFor, checkStaysHere, eligible, type Candidates } from '../launch/placement/candidates.ts';
import type { Choice, RemoteOptions } from '../launch/placement/choose.ts';
import { spread } from '../launch/placement/spread.ts';
import { currentEntry, sessionName, type Ticket } from '../launch/spec/launch-spec.ts';
import { isRemote } from '../launch/spec/where-flags.ts';
import type { Server } from '../servers/config/server.ts';
import { findServer } from '../servers/pick.ts';
import { refusal } from '../system/errors.ts';
import { remoteText } from '../train/remote-text.ts';
import { withDefaults } from '../train/settings/settings.ts';
import type { TextFacts } from '../train/text-facts.ts';
import { mismatch } from './design/design.ts';
import { sizeText } from './design/lists.ts';
import type { SweepRequest } from './design/request.ts';
import { relativeFolder, type Order } from './graph.ts';
import { initFolder, type SweepRecord, type Trunk } from './record.ts';

/** Null for a sweep on this machine. One that exists stays where its checkpoints are, unless told of more servers. */
export function sweepCandidates({ where }: SweepRequest, existing: SweepRecord | null): Candidates | null {
  const stored = existing?.remote;
  if (existing && !stored && isRemote(where))
    throw mismatch('{setting:on}', 'local', where.on ?? where.server ?? '');
  if (stored && where?.on === 'local')
    throw mismatch('{setting:on}', stored.servers.map(({ name }) => name).join(','), 'local');
  if (!stored) return isRemote(where) ? candidatesFor(where, true) : (checkStaysHere(where), null);

  const { serversFile, threshold, upload, dir, sync } = stored.terms;
  const servers = stored.servers.map((server) => currentEntry(server, serversFile));
  const kept = {
    servers,
    threshold,
    wish: { noData: true },
    listed: servers.length > 1,
    bySetting: new Map<string, Server>(),
  };
  if (!isRemote(where)) return { ...kept, terms: stored.terms };
  const given = candidatesFor({ servers: serversFile ?? undefined, ...where }, true);
  return {
    ...given,
    terms: { ...given.terms, upload, dir: given.terms.dir ?? dir, sync: given.terms.sync ?? sync },
  };
}

/** A sweep stays on the engine and the kind of device that it began on. */
export function engineWanted(request: SweepRequest, existing: SweepRecord | null): EngineRequest {
  if (request.trainer || (existing && 'command' in existing.trainer))
    return { engine: 'portable', device: 'cpu' };
  if (!existing || !('own' in existing.trainer)) return withDefaults(request.settings);
  const { engine } = existing.trainer.own;
  return { engine: engine.name, device: deviceOf(engine) };
}

/** Undefined unless the sweep's text lies on its servers. */
export async function sweepText(
  request: SweepRequest,
  existing: SweepRecord | null,
  candidates: Candidates | null,
  how: RemoteOptions,
): Promise<TextFacts | undefined> {
  if (!candidates || candidates.terms.upload) return undefined;
  if (request.trainer)
    throw refusal(
      'bad-gpu-choice',
      "{setting:remoteData} is for Anneal's trainer.",
      'Name the data in the command.',
    );
  if (!existing || !('own' in existing.trainer)) return remoteText(request, eligible(candidates), how);
  const { own } = existing.trainer;
  const initFrom = own.initFrom && initFolder(request.out as string);
  return remoteText({ ...own, initFrom, settings: existing.settings }, eligible(candidates), how);
}

/** With --dir or --sync, another trainer's commands run in that folder, whatever its file says. */
export function inServerFolder(request: SweepRequest, candidates: Candidates | null): SweepRequest {
  const isNamed = candidates && (candidates.terms.dir ?? candidates.terms.sync) !== null;
  return isNamed && request.trainer ? { ...request, trainer: { ...request.trainer, dir: '.' } } : request;
}

/** Gives a server to each trunk that has none, and records the terms on which jobs are queued from now on. */
export function withServers(
  record: SweepRecord,
  candidates: Candidates,
  choice: Choice | null,
  how: RemoteOptions,
): SweepRecord {
  const fresh = record.trunks.filter(({ server }) => server === undefined);
  const given = choice
    ? spread(
        fresh.map(({ size }) => sizeText(size)),
        candidates,
        choice,
      )
    : fresh.map(() => eligible(candidates)[0] ?? candidates.servers[0]);
  const servers = new Map(
    [...(record.remote?.servers ?? []), ...given].map((server) => [server.name, server]),
  );
  const needs = record.remote ? record.remote.needs : (choice?.needs ?? null);
  return {
    ...record,
    trunks: record.trunks.map((trunk) => ({
      ...trunk,
      server: trunk.server ?? given[fresh.indexOf(trunk)].name,
    })),
    remote: {
      servers: [...servers.values()],
      terms: { ...candidates.terms, downloadMicromamba: how.downloadMicromamba },
      needs,
    },
  };
}

export const serverOf = ({ remote }: SweepRecord, trunk: Trunk): Server =>
  findServer(remote?.servers ?? [], trunk.server ?? '');

export const pathOnServer = ({ folder, record }: Pick<Order, 'folder' | 'record'>, job: string): string =>
  path.posix.join('sweeps', record.id, relativeFolder(folder, job));

/** Null for a sweep on this machine. */
export function ticketFor(
  order: Order,
  trunk: Trunk,
  job: string,
  payload: Ticket['payload'],
): RemoteLaunch | null {
  const { record } = order;
  if (!record.remote) return null;
  const { terms, needs } = record.remote;
  const ticket: Ticket = {
    ...terms,
    // Branches outnumber GPUs, so they always wait their turn.
    wait: true,
    servers: [serverOf(record, trunk)],
    needs: needs && { ...needs, freeMemoryMib: Math.ceil((trunk.model?.memoryBytes ?? 0) / 2 ** 20) },
    path: pathOnServer(order, job),
    session: sessionName(`${record.name.slice(0, 30)}-${record.id}`),
    unique: false,
    payload,
  };
  return { remote: ticket };
}
