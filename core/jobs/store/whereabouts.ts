/** Where a job on a server is, in words. Pure. */
import type { Seen } from './folder.ts';

export function whereabouts({ server, gpu, device, slurmId }: Seen): string {
  const card = gpu === null ? [] : [`GPU ${gpu}`];
  return (
    [server ?? 'a server', ...card, ...(slurmId ? [`Slurm job ${slurmId}`] : [])].join(', ') +
    (device ? ` (${device})` : '')
  );
}

/** Why it is not simply running; null if it is. */
export function holdUp(seen: Seen | null): string | null {
  return seen?.lost ? `Unreachable: ${seen.lost.message}` : (seen?.note ?? null);
}
