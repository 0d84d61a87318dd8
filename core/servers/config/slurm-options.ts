/** Reads from a server's own flags for sbatch what Anneal's other calls of Slurm must agree with. */
import type { Server } from './server.ts';

/** The last one counts. */
function valueOf({ slurm }: Server, flag: RegExp): string | undefined {
  return slurm?.options?.flatMap((option) => flag.exec(option)?.[1] ?? []).at(-1);
}

/** Where its jobs are submitted. Each is a list with commas, and empty for the default. */
export const slurmTarget = (server: Server) => ({
  clusters: valueOf(server, /^(?:-M\s*|--clusters?=)(\S+)$/) ?? '',
  partition: valueOf(server, /^(?:-p\s*|--partition=)(\S+)$/) ?? server.slurm?.partition ?? '',
});

export const setsMemory = (server: Server): boolean =>
  valueOf(server, /^--mem(?:-per-[cg]pu)?=(.+)/) !== undefined;
