/** Probes servers: one round trip each, and never two at a time on the same one. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { retryOnce } from '../../jobs/supervisor/client.ts';
import { failure, toProblem } from '../../system/errors.ts';
import { appPath } from '../../system/paths.ts';
import type { Server, Threshold } from '../config/server.ts';
import { slurmTarget } from '../config/slurm-options.ts';
import { connectionKey, type LoginSession, type Connections } from '../ssh/connections.ts';
import type { Shell } from '../transport/shell.ts';
import { toView, unreachableView } from './report.ts';
import { IDLE_MEMORY_MIB, parseSections, type Sections } from './sections.ts';
import { RESERVATION_PREFIX, type ServerView } from './status.ts';

/** How long a tool may take. Without persistence mode, nvidia-smi needs seconds on a full server. */
const TOOL_TIMEOUT_SEC = 8;

export async function runProbe(shell: Shell, server: Server, windowSec: number): Promise<Sections> {
  const mark = randomBytes(8).toString('hex');
  const sources = ['server/setup.sh', 'probe.sh'].map((file) =>
    fs.readFileSync(appPath('resources', file), 'utf8'),
  );
  const script = [`reservations=${RESERVATION_PREFIX}`, ...sources].join('\n');
  const { stdout, status } = await shell.run(script, {
    variables: {
      mark,
      window: String(Number(windowSec.toFixed(2))),
      tool_timeout: String(TOOL_TIMEOUT_SEC),
      idle_mib: String(IDLE_MEMORY_MIB.nvidia),
      slurm: server.slurm ? 'yes' : '',
      ...slurmTarget(server),
      setup: server.setup ?? '',
    },
    // The script gives up on its tools after twice their timeout. This is for a server that stalls as a whole.
    deadlineMs: 1000 * (windowSec + 3 * TOOL_TIMEOUT_SEC),
  });
  const sections = parseSections(stdout, mark);
  if (sections.end) return sections;
  const message = `The probe on ${server.name} was cut off before its answer was complete (status ${status}).`;
  throw failure('probe-cut-off', message, 'Try again. If it has a set-up line, check that.');
}

export class Prober {
  private readonly connections: Connections;
  private readonly running = new Map<string, Promise<Sections>>();
  private readonly latest = new Map<string, { view: ServerView; at: number }>();

  constructor(connections: Connections) {
    this.connections = connections;
  }

  /** It never rejects: what went wrong is in the view. */
  async probe(server: Server, threshold: Threshold, access: LoginSession): Promise<ServerView> {
    const wasOpen = this.connections.isOpen(server, access.environment);
    const once = () => this.sections(server, threshold.observe_sec, access);
    try {
      // A connection that died while the laptop slept shows it only when it is used.
      const sections = await (wasOpen ? retryOnce('connection-lost', once) : once());
      const view = toView(server, threshold, sections);
      this.latest.set(JSON.stringify([server, threshold]), { view, at: Date.now() });
      return view;
    } catch (error) {
      return unreachableView(server, toProblem(error));
    }
  }

  /** A view that is at most `ageMs` old, so that a launch does not observe the GPUs twice. */
  async recent(
    server: Server,
    threshold: Threshold,
    access: LoginSession,
    ageMs: number,
  ): Promise<ServerView> {
    const latest = this.latest.get(JSON.stringify([server, threshold]));
    return latest && Date.now() - latest.at <= ageMs ? latest.view : this.probe(server, threshold, access);
  }

  /** A caller shares a probe that is already under way. */
  private async sections(server: Server, windowSec: number, access: LoginSession): Promise<Sections> {
    const shell = await this.connections.shell(server, access);
    const { slurm, setup } = server;
    const key = JSON.stringify([connectionKey(server, access.environment), windowSec, slurm, setup]);
    const probing =
      this.running.get(key) ?? runProbe(shell, server, windowSec).finally(() => this.running.delete(key));
    this.running.set(key, probing);
    return probing;
  }
}
