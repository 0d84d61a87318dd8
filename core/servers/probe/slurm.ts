/** Reads `sinfo -N`, which has a line for each node in each partition. */
import { linesOf } from './sections.ts';
import type { SlurmView } from './status.ts';

interface Node {
  /** Several nodes may be on one host. */
  name: string;
  host: string;
  partition: string;
  types: string[];
  total: number;
  free: number;
}

/** A node in power saving (~, #) is woken for a job. Other marks say that it is silent, or due for a reboot. */
const TAKES_JOBS = /^(idle|mixed|completing)[~#+-]?$/;

/** "gpu:a100:3(IDX:0,2-3),mps:200". Commas stand inside the brackets too, and newer versions write gres/gpu. */
export function parseGres(gres: string): { type: string | null; count: number }[] {
  return gres
    .replace(/\([^)]*\)/g, '')
    .split(',')
    .flatMap((item) => {
      const match = /^(?:gres[:/])?gpu(?::([^:=]*))??(?::no_consume)?[:=](\d+)$/.exec(item.trim());
      return match ? { type: match[1] || null, count: Number(match[2]) } : [];
    });
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const countIn = (gres: string) => sum(parseGres(gres).map(({ count }) => count));

function totals(nodes: Node[]) {
  const distinct = [...new Map(nodes.map((node) => [node.name, node])).values()];
  return {
    gpus_total: sum(distinct.map(({ total }) => total)),
    gpus_free: sum(distinct.map(({ free }) => free)),
  };
}

export function parseSinfo(text: string): SlurmView {
  // The user's own partition may be listed twice.
  const nodes = [...new Set(linesOf(text))]
    .map((line) => line.split('|').map((cell) => cell.trim()))
    .filter((cells) => cells.length >= 5)
    .map(([host, partition, state, gres, used, name = host]): Node => {
      const total = countIn(gres);
      const types = parseGres(gres).flatMap(({ type }) => type ?? []);
      const free = TAKES_JOBS.test(state) ? Math.max(0, total - countIn(used)) : 0;
      return { name, host, partition, types, total, free };
    });
  const partitions = [...new Set(nodes.map(({ partition }) => partition))].map((name) => {
    const members = nodes.filter(({ partition }) => partition === name);
    return {
      name,
      nodes: members.length,
      ...totals(members),
      gpu_types: [...new Set(members.flatMap(({ types }) => types))],
      free_on: members.filter(({ free }) => free > 0).map(({ host }) => host),
    };
  });
  return { partitions, ...totals(nodes) };
}
