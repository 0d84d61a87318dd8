/** Finds a server for attempts that have not left yet, and sends them. */
import type { Server } from '../servers/config/server.ts';
import { fitCards, selectGpu } from '../servers/pick.ts';
import type { ServerView } from '../servers/probe/status.ts';
import type { Cluster } from '../servers/service.ts';
import { failure, refusal } from '../system/errors.ts';
import type { CargoByKind, Voyage } from './spec/artifacts.ts';
import { currentEntry, readPlacement, readTicket, type Ticket } from './spec/launch-spec.ts';
import { giveUp, readSeen, see } from './spec/status.ts';
import type { Card } from './transfer/command-file.ts';
import { Line, Unreachable } from './transfer/remote-shell.ts';
import { send } from './transfer/send.ts';

/** The server checks the card again itself, so the look that the host has just taken will do. */
const RECENT_MS = 30_000;

function cardsFor({ gpu, needs, force }: Ticket, view: ServerView | null): Card[] {
  if (!needs || !view) return [];
  if (!view.reachable) {
    const problem = {
      code: view.error_code ?? 'unreachable',
      message: view.error ?? '',
      hint: view.hint ?? '',
    };
    throw new Unreachable({ ...problem, refused: false });
  }
  if (force && gpu !== null) {
    const unread = { index: gpu, uuid: null, name: null, vendor: needs.vendor ?? 'nvidia' };
    return [view.gpus.find(({ index }) => index === gpu) ?? unread];
  }
  const cards = fitCards(view, needs).filter(({ index }) => gpu === null || index === gpu);
  if (cards.length > 0) return cards.filter(({ vendor }) => vendor === cards[0].vendor);
  const message = `${view.name} has no GPU that the job can use. ${view.error ?? ''}`.trim();
  throw refusal('no-gpu', message, 'See `anneal gpus`.');
}

/** Null while a job that may go to any of several servers waits for a GPU. */
async function chooseServer(
  job: Voyage,
  ticket: Ticket,
  view: (server: Server, ageMs: number) => Promise<ServerView>,
) {
  const placed = readPlacement(job.folder, job.attempt)?.server;
  const servers = (placed ? [placed] : ticket.servers).map((each) => currentEntry(each, ticket.serversFile));
  if (servers.length === 1) return servers[0];
  const ageMs = readSeen(job)?.note ? 0 : RECENT_MS;
  const views = await Promise.all(servers.map((server) => view(server, ageMs)));
  const { pick, reason } = selectGpu(views, { noData: true }, ticket.needs ?? {});
  if (pick) return servers[views.findIndex(({ name }) => name === pick.server)];
  if (!ticket.wait) throw failure('no-free-gpu', reason, 'Try again later, or add {setting:wait}.');
  see(job, { note: `Waiting for a free GPU on ${servers.map(({ name }) => name).join(' or ')}`, lost: null });
  return null;
}

/** The jobs share their candidates and their session. What goes wrong is recorded in them. */
export async function dispatch(cluster: Cluster, jobs: Voyage[], cargoes: CargoByKind, signal: AbortSignal) {
  const access = { environment: cluster.environment, signal };
  try {
    const tickets = jobs.map(({ folder, attempt }) => readTicket(folder, attempt));
    const view = (server: Server, ageMs: number) =>
      cluster.prober.recent(server, tickets[0].threshold, access, ageMs);
    const server = await chooseServer(jobs[0], tickets[0], view);
    if (!server) return;
    const seen = !server.slurm && tickets.some(({ needs }) => needs) ? await view(server, RECENT_MS) : null;
    const consignments = jobs.map((job, index) => {
      // One that could go elsewhere comes back for another pick if it loses the card, and does not wait there.
      const ticket = { ...tickets[index], wait: tickets[index].wait && tickets[index].servers.length === 1 };
      return { ...job, ticket, cards: cardsFor(ticket, seen) };
    });
    await send(new Line(cluster.connections, server, access), consignments, cargoes);
  } catch (error) {
    for (const job of signal.aborted ? [] : jobs) giveUp(job, error);
  }
}
