/** Writes an attempt's `command.sh`: the variables that tell the scripts in resources/server what to run, and where. */
import path from 'node:path';
import type { Server } from '../../servers/config/server.ts';
import { setsMemory } from '../../servers/config/slurm-options.ts';
import { IDLE_MEMORY_MIB } from '../../servers/probe/sections.ts';
import { RESERVATION_PREFIX, type GpuView } from '../../servers/probe/status.ts';
import { bashWord, bashWords } from '../../servers/transport/shell.ts';
import type { LaunchSpec } from '../spec/launch-spec.ts';
import { typedLineOf } from '../spec/typed-line.ts';
import { allocationFlags, onEveryNode } from './slurm-allocation.ts';

/** How long a job has to end after it is asked to. A worker saves first. */
const GRACE_SEC = { worker: 300, command: 30 };
/** How long a job for several GPUs waits before the other waiting jobs let it go first. */
const PATIENCE_SEC = 1800;

export type AllowedGpu = Pick<GpuView, 'index' | 'uuid' | 'name' | 'vendor'>;

export interface Command {
  spec: LaunchSpec;
  server: Server;
  work: string;
  /** As in `ServerInfo`. */
  nodeMib: number | null;
  argv: string[];
  cwd: string;
  variables: Record<string, string>;
  /** The GPUs that it may take. */
  cards: AllowedGpu[];
  needs: { until: string; marker: string; attempt: string }[];
  /** Its name in Slurm's queue. */
  jobName: string;
}

/** Slurm reads "M", "M:S", "H:M:S", "D-H", "D-H:M" and "D-H:M:S". */
export function slurmSeconds(limit: string): number {
  const [days, rest] = limit.includes('-') ? limit.split('-') : ['', limit];
  const parts = rest.split(':').map(Number);
  const [hours, minutes = 0, seconds = 0] = days || parts.length === 3 ? parts : [0, ...parts];
  return ((Number(days) * 24 + hours) * 60 + minutes) * 60 + seconds;
}

function slurmOptions(spec: LaunchSpec, { slurm }: Server): string[] {
  if (!slurm) return [];
  const { partition, account, time_limit: time } = slurm;
  const worker = 'worker' in spec.payload ? spec.payload.worker : null;
  const lead = time ? Math.min(300, Math.max(10, Math.round(slurmSeconds(time) / 5))) : 120;
  const valued = { partition, account, time };
  return [
    ...Object.entries(valued).flatMap(([flag, value]) => (value === undefined ? [] : `--${flag}=${value}`)),
    // Only a job that can go on from its last save may be started twice.
    ...(worker?.milestone ? ['--requeue', `--signal=B:USR2@${lead}`] : ['--no-requeue']),
    ...allocationFlags(spec, slurm),
  ];
}

/** The need has a margin, so a job for which no node is large enough still gets the most that there is. */
function memoryOption({ spec: { payload }, server, nodeMib }: Command): string {
  const needed = 'worker' in payload && payload.worker.memoryMib;
  return needed && !setsMemory(server) ? `--mem=${Math.min(needed, nodeMib ?? Infinity)}M` : '';
}

export function commandFile(command: Command): string {
  const { spec, server, work, argv, cwd, cards, needs } = command;
  const { threshold, payload } = spec;
  const worker = 'worker' in payload ? payload.worker : null;
  const vendor = cards.at(0)?.vendor ?? 'nvidia';
  const flag = (set: unknown) => (set ? 'yes' : '');
  const values: Record<string, string | number | string[]> = {
    argv: onEveryNode(argv, spec.nodes),
    typed_line: typedLineOf(argv) ?? '',
    cwd,
    variables: Object.entries(command.variables).map((pair) => pair.join('=')),
    worker: flag(worker),
    setup: server.setup ?? '',
    grace: GRACE_SEC[worker ? 'worker' : 'command'],
    work,
    needs: needs.flatMap(({ until, marker, attempt }) => [until, marker, attempt]),
    cards: cards.flatMap(({ index, uuid, name }) => [String(index), uuid ?? `index-${index}`, name ?? '']),
    gpu_count: spec.needs ? (spec.needs.count ?? 1) : 0,
    patience: PATIENCE_SEC,
    vendor,
    need_mib: spec.needs?.freeMemoryMib ?? 0,
    max_mib: threshold.max_memory_used_mib,
    max_percent: threshold.max_utilization_percent,
    idle_mib: IDLE_MEMORY_MIB[vendor],
    window: threshold.observe_sec,
    named: flag(spec.gpu !== null),
    force: flag(spec.force),
    wait: flag(spec.wait || !spec.needs),
    milestone: worker?.milestone ? path.posix.join(work, spec.path, worker.milestone) : '/dev/null',
    job_name: command.jobName,
    slurm_memory: memoryOption(command),
    slurm_options: slurmOptions(spec, server),
  };
  const written = (value: (typeof values)[string]) =>
    typeof value === 'number'
      ? Math.ceil(value)
      : Array.isArray(value)
        ? `(${bashWords(value)})`
        : bashWord(value);
  const lines = Object.entries(values).map(([name, value]) => `${name}=${written(value)}`);
  return [...lines, `reservations=${RESERVATION_PREFIX}`, ''].join('\n');
}
