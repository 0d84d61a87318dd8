/** Rules out the servers that are too small for a job however long it waits. */
import type { Server } from '../../servers/config/server.ts';
import { slurmTarget } from '../../servers/config/slurm-options.ts';
import { suitableGpus } from '../../servers/pick.ts';
import type { ServerView } from '../../servers/probe/status.ts';
import { refusal } from '../../system/errors.ts';
import { formatList, plural } from '../../system/units.ts';
import type { GpuNeeds } from '../spec/launch-spec.ts';

/** A partition's totals can only rule it out. Whether single nodes have enough GPUs, sbatch decides. */
function whyClusterIsTooSmall(view: ServerView, server: Server, gpus: number, nodes: number): string | null {
  const wanted = slurmTarget(server).partition.split(',').filter(Boolean);
  const partitions = (view.slurm?.partitions ?? []).filter(
    ({ name }) => wanted.length === 0 || wanted.includes(name),
  );
  if (partitions.length === 0) return null;
  if (partitions.some((each) => each.nodes >= nodes && each.gpus_total >= gpus * nodes)) return null;
  const [largest] = partitions.toSorted((a, b) => b.gpus_total - a.gpus_total || b.nodes - a.nodes);
  return `has ${plural(largest.gpus_total, 'GPU')} on ${plural(largest.nodes, 'node')} in its partition ${largest.name}`;
}

function whyTooSmall(view: ServerView, server: Server, needs: GpuNeeds | null, nodes: number): string | null {
  const gpus = needs ? (needs.count ?? 1) : 0;
  if (server.slurm) return whyClusterIsTooSmall(view, server, gpus, nodes);
  if (nodes > 1) return 'has no Slurm';
  // Named cards are checked one by one, and may be forced.
  if (needs?.indices) return null;
  const usable = suitableGpus(view, needs ?? {}).length;
  if (usable >= gpus) return null;
  if (view.error) return `shows ${plural(usable, 'GPU')} (${view.error.replace(/\.$/, '')})`;
  return `has ${usable}${usable < view.gpus.length ? ' that the job can use' : ''}`;
}

/** Those of the servers that have `nodes` machines with the GPUs that the job needs on each. It throws if none has. */
export function largeEnough(servers: Map<ServerView, Server>, needs: GpuNeeds | null, nodes = 1) {
  const count = needs?.count ?? 1;
  if (count === 1 && nodes === 1) return servers;
  const reasons = [...servers].map(([view, server]) => whyTooSmall(view, server, needs, nodes));
  const large = new Map([...servers].filter((_, at) => reasons[at] === null));
  if (large.size > 0) return large;

  const causes = formatList([...servers.values()].map(({ name }, at) => `${name} ${reasons[at]}`));
  if (nodes > 1 && ![...servers.values()].some(({ slurm }) => slurm))
    throw refusal(
      'needs-slurm',
      `A job on ${nodes} nodes needs Slurm: ${causes}.`,
      'Choose a Slurm login node with {setting:on}, or leave out {setting:nodes}.',
    );
  const wanted =
    nodes > 1 ? `${nodes} nodes${needs ? ` with ${plural(count, 'GPU')} each` : ''}` : `${count} GPUs`;
  throw refusal(
    'too-few-gpus',
    `No server has ${wanted}: ${causes}.`,
    `Lower {setting:gpus}${nodes > 1 ? ' or {setting:nodes}' : ''}, or choose another server.`,
  );
}
