/** Sends attempts that are not on a server yet, once there is a server for them. */
import { findServer } from '../../servers/config/names.ts';
import type { Server } from '../../servers/config/server.ts';
import type { ServerView } from '../../servers/probe/status.ts';
import { ServersService } from '../../servers/service.ts';
import { failure } from '../../system/errors.ts';
import { chooseResumePlacement, allowedGpus } from '../placement/choose.ts';
import { freeGpusText } from '../spec/allocation.ts';
import { readPlacement, currentEntry, readLaunchSpec, type LaunchSpec } from '../spec/launch-spec.ts';
import {
  readStatus,
  updateStatus,
  Unreachable,
  recordSendFailure,
  type RemoteAttempt,
} from '../spec/status.ts';
import { remoteShell } from '../transfer/remote-shell.ts';
import { send } from '../transfer/send.ts';

/** The server checks the GPU again itself, so the probe that the host has just made will do. */
const RECENT_MS = 30_000;

type Probe = (server: Server, maxAgeMs: number) => Promise<ServerView>;

/** Null while a job that may go to any of several servers waits for a GPU. */
async function serverFor(job: RemoteAttempt, spec: LaunchSpec, probe: Probe): Promise<Server | null> {
  const placed = readPlacement(job.folder, job.attempt)?.server;
  const servers = (placed ? [placed] : spec.servers).map((each) => currentEntry(each, spec.serversFile));
  if (servers.length === 1) return servers[0];
  const isFirstTry = !readStatus(job)?.activity;
  const views = await Promise.all(servers.map((server) => probe(server, isFirstTry ? RECENT_MS : 0)));
  const chosen = chooseResumePlacement(spec, views);
  if (chosen !== null) return findServer(servers, chosen);
  const note = `Waiting for ${freeGpusText(spec.needs?.count)} on ${servers.map(({ name }) => name).join(' or ')}`;
  updateStatus(job, { activity: 'waiting', note, lost: null });
  return null;
}

/** The jobs share their servers and their session. What goes wrong is recorded in them. */
export async function dispatch(service: ServersService, jobs: RemoteAttempt[], signal: AbortSignal) {
  const { connections, prober, environment } = service;
  const access = { environment, signal };
  try {
    const specs = jobs.map(({ folder, attempt }) => readLaunchSpec(folder, attempt));
    const probe: Probe = (server, maxAgeMs) => prober.recent(server, specs[0].threshold, access, maxAgeMs);
    const server = await serverFor(jobs[0], specs[0], probe);
    if (!server) return;
    const view = !server.slurm && specs.some(({ needs }) => needs) && (await probe(server, RECENT_MS));
    if (view && !view.reachable)
      throw new Unreachable(failure(view.error_code ?? 'unreachable', view.error ?? '', view.hint ?? ''));
    const outgoing = jobs.map((job, index) => {
      // One that could go elsewhere comes back for another pick if it loses the GPU, and does not wait there.
      const spec = { ...specs[index], wait: specs[index].wait && specs[index].servers.length === 1 };
      return { ...job, spec, cards: view ? allowedGpus(spec, view) : [] };
    });
    await send(remoteShell(connections, server, access), outgoing);
  } catch (error) {
    for (const job of signal.aborted ? [] : jobs) recordSendFailure(job, error);
  }
}
