/** Puts a sweep on servers: which trunk goes where, and the launch specs of its jobs. */
import path from 'node:path';
import { deviceOf } from '../engines/interface/choice.ts';
import type { EngineRequest } from '../engines/interface/names.ts';
import type { RemoteLaunch } from '../jobs/store/folder.ts';
import type { RemoteOptions } from '../launch/client.ts';
import {
  candidatesFor,
  refuseServerSettings,
  eligibleServers,
  type Candidates,
} from '../launch/placement/candidates.ts';
import type { PlacementChoice } from '../launch/placement/choose.ts';
import { currentEntry, sessionName, type LaunchSpec } from '../launch/spec/launch-spec.ts';
import { isRemote } from '../launch/spec/where-flags.ts';
import { findServer } from '../servers/config/names.ts';
import type { Server } from '../servers/config/server.ts';
import { refusal } from '../system/errors.ts';
import { userPath } from '../system/paths.ts';
import { formatList } from '../system/units.ts';
import { remoteText } from '../train/on-server.ts';
import { withDefaults } from '../train/settings/settings.ts';
import { sizeText } from './design/axes.ts';
import { designSweep } from './design/design.ts';
import { sweepMismatch } from './design/mismatch.ts';
import { textKey } from './design/runs.ts';
import type { SweepRequest, Trunk } from './design/schema.ts';
import { relativeFolder, type GraphInput } from './graph.ts';
import type { RemoteTexts } from './input-planner.ts';
import { allTexts } from './inputs.ts';
import { inputPath, storageId, type SweepRecord } from './record.ts';

/** Null for a sweep on this machine. One that exists stays where its checkpoints are, unless told of more servers. */
export function sweepCandidates({ where }: SweepRequest, existing: SweepRecord | null): Candidates | null {
  const stored = existing?.remote;
  if (existing && !stored && isRemote(where))
    throw sweepMismatch('{setting:on}', 'local', where.on ?? where.server ?? '');
  if (stored && where?.on === 'local')
    throw sweepMismatch('{setting:on}', stored.servers.map(({ name }) => name).join(','), 'local');
  if (!stored) return isRemote(where) ? candidatesFor(where, true) : refuseServerSettings(where);

  const { serversFile, upload, dir, sync } = stored.terms;
  const named = { dir: where?.dir ?? dir, sync: where?.sync === undefined ? sync : userPath(where.sync) };
  if (!isRemote(where)) {
    const servers = stored.servers.map((server) => currentEntry(server, serversFile));
    const listed = servers.length > 1;
    const launchOptions = { ...stored.terms, ...named };
    return { servers, request: { noData: true }, listed, bySetting: new Map(), launchOptions };
  }
  const given = candidatesFor({ servers: serversFile ?? undefined, ...where }, true);
  return { ...given, launchOptions: { ...given.launchOptions, upload, ...named } };
}

/** A sweep stays on the engine and the kind of device that it began on. */
export function requestedEngine(request: SweepRequest, existing: SweepRecord | null): EngineRequest {
  if (request.trainer || (existing && 'command' in existing.trainer))
    return { engine: 'portable', device: 'cpu' };
  if (!existing || !('own' in existing.trainer)) return withDefaults(request.settings);
  const { engine } = existing.trainer.own;
  return { engine: engine.name, device: deviceOf(engine) };
}

/** Undefined unless the sweep's text lies on its servers. */
export async function sweepTexts(
  request: SweepRequest,
  existing: SweepRecord | null,
  candidates: Candidates | null,
  context: RemoteOptions,
): Promise<RemoteTexts | undefined> {
  if (!candidates || candidates.launchOptions.upload) return undefined;
  if (request.trainer)
    throw refusal(
      'bad-gpu-choice',
      "{setting:remoteData} is for Anneal's trainer.",
      'Name the data in the command.',
    );
  if (existing && 'command' in existing.trainer) return undefined;
  const stored = existing && 'own' in existing.trainer ? existing.trainer.own : null;
  const initFrom = stored ? stored.initFrom && inputPath(request.out as string, 'init') : request.initFrom;
  const settings = existing?.settings ?? request.settings;
  const texts: RemoteTexts = {};
  for (const text of allTexts(stored ?? request, designSweep(request, existing)))
    texts[textKey(text)] ??= await remoteText(
      { ...text, initFrom, settings },
      eligibleServers(candidates),
      context,
    );
  return texts;
}

/** With `dir` or `sync`, another trainer's commands run in that folder, whatever its file says. */
export function inServerFolder(request: SweepRequest, candidates: Candidates | null): SweepRequest {
  const isNamed = candidates && (candidates.launchOptions.dir ?? candidates.launchOptions.sync) !== null;
  return isNamed && request.trainer ? { ...request, trainer: { ...request.trainer, dir: '.' } } : request;
}

/** A server for each trunk, whose `sizes` are hidden-depth-heads. Its branches run there too, where its checkpoints are. */
function assignServers(
  sizes: string[],
  { servers, listed, bySetting }: Candidates,
  choice: PlacementChoice,
): Server[] {
  const unfit = listed && servers.find((server) => !choice.suitable.includes(server));
  if (unfit)
    throw refusal(
      'gpu-unfit',
      `${unfit.name} has ${(choice.needs?.count ?? 1) > 1 ? `fewer than ${choice.needs?.count} GPUs` : 'no GPU'} that the sweep can use.`,
      'Leave it out of {setting:on}.',
    );
  const unknown = [...bySetting.keys()].filter((size) => !sizes.includes(size));
  if (unknown.length > 0) {
    const message = `{setting:on} names ${formatList(unknown)}, which the sweep does not start.`;
    throw refusal('bad-gpu-choice', message, `Its new settings are ${formatList([...new Set(sizes)])}.`);
  }
  const turns = listed ? servers : choice.free.length > 0 ? choice.free : [choice.resources.server];
  let turn = 0;
  return sizes.map((size) => bySetting.get(size) ?? turns[turn++ % turns.length]);
}

/** Gives a server to each trunk that has none, and records the options with which jobs are queued from now on. */
export function withServers(
  record: SweepRecord,
  candidates: Candidates,
  choice: PlacementChoice | null,
  context: RemoteOptions,
): SweepRecord {
  const fresh = record.trunks.filter(({ server }) => server === undefined);
  const sizes = fresh.map(({ size }) => sizeText(size));
  const first = eligibleServers(candidates).at(0) ?? candidates.servers[0];
  const given = choice ? assignServers(sizes, candidates, choice) : fresh.map(() => first);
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
      terms: { ...candidates.launchOptions, downloadMicromamba: context.downloadMicromamba },
      needs,
    },
  };
}

export const pathOnServer = (
  { folder, record }: Pick<GraphInput, 'folder' | 'record'>,
  job: string,
): string => path.posix.join('sweeps', storageId(record), relativeFolder(folder, job));

/** Null for a sweep on this machine. */
export function launchSpecFor(
  order: GraphInput,
  trunk: Trunk,
  job: string,
  payload: LaunchSpec['payload'],
): RemoteLaunch | null {
  const { record } = order;
  if (!record.remote) return null;
  const { servers, terms: options, needs } = record.remote;
  const spec: LaunchSpec = {
    ...options,
    // Branches outnumber GPUs, so they always wait their turn.
    wait: true,
    servers: [findServer(servers, trunk.server ?? '')],
    nodes: record.nodes,
    needs: needs && {
      ...needs,
      count: record.gpus,
      freeMemoryMib: Math.ceil((trunk.model?.memoryBytes ?? 0) / 2 ** 20),
    },
    path: pathOnServer(order, job),
    session: sessionName(`${record.name.slice(0, 30)}-${storageId(record)}`),
    unique: false,
    payload,
  };
  return { remote: spec };
}
