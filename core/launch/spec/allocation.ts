/** How many GPUs and nodes a job may ask for, and the words for them. The window imports this too. */
import { refusal } from '../../system/errors.ts';

/** Each reservation is a descriptor of bash, from 100 up. */
export const MAX_GPUS = 64;
export const MAX_NODES = 1024;

/** Throws unless the number of GPUs or nodes is one that a job can ask for. */
export function checkCount(setting: 'gpus' | 'nodes', count: number | undefined): void {
  const most = setting === 'gpus' ? MAX_GPUS : MAX_NODES;
  if (count === undefined || (Number.isInteger(count) && count >= 1 && count <= most)) return;
  const hint =
    setting === 'nodes'
      ? 'Leave it out for one node.'
      : count === 0
        ? 'With {setting:device=cpu}, a job takes no GPU.'
        : 'It counts the GPUs on each machine. Under Slurm, {setting:nodes} adds machines.';
  throw refusal('bad-gpu-choice', `{setting:${setting}} must be a whole number from 1 to ${most}.`, hint);
}

/** As in "Waiting for a free GPU". */
export const freeGpusText = (count = 1): string => (count === 1 ? 'a free GPU' : `${count} free GPUs`);

/** The note that resources/server/queue.sh leaves for a job that waits for GPUs. Null for any other note. */
export function describeGpuWait(note: string, server: string): string | null {
  if (note === 'behind') return `Waiting on ${server}, behind a job that has long waited for several GPUs`;
  const [found, count = 1] = /^gpu(?: (\d+))?$/.exec(note) ?? [];
  return found ? `Waiting for ${freeGpusText(Number(count))} on ${server}` : null;
}

/** The line that the server's scripts write into "started". Under Slurm it has no indices, and names the nodes. */
export function readStarted(line: string): { gpu: number | null; gpus: number[]; device: string | null } {
  const [indices, device] = line.split('\t');
  const gpus = /^\d+(,\d+)*$/.test(indices) ? indices.split(',').map(Number) : [];
  return { gpu: gpus.at(0) ?? null, gpus, device: device || null };
}
