/** The NVIDIA GPUs of this machine, or why there are none to use. */
import { execFile } from 'node:child_process';
import { errorCode } from '../system/errors.ts';
import { lastWords } from '../system/processes.ts';

export interface Gpu {
  uuid: string;
  index: number;
  name: string;
  /** Null where the card does not tell, as with memory that is shared with the CPU. */
  totalBytes: number | null;
  freeBytes: number | null;
}

export interface GpuSearch {
  /** The one with the most free memory first. */
  gpus: Gpu[];
  /** Why `gpus` is empty. */
  reason: string | null;
}

const DEADLINE_MS = 10_000;
// The name comes last, because it may hold commas.
const QUERY = ['--query-gpu=index,uuid,memory.total,memory.free,name', '--format=csv,noheader,nounits'];

function parseGpus(output: string): Gpu[] {
  const bytes = (cell: string) => (/^\d+$/.test(cell) ? Number(cell) * 2 ** 20 : null);
  return [...output.matchAll(/^(\d+), (GPU-\S+), ([^,]+), ([^,]+), (.*?)\r?$/gm)].map(
    ([, index, uuid, total, free, name]) => {
      return { uuid, index: Number(index), name, totalBytes: bytes(total), freeBytes: bytes(free) };
    },
  );
}

function visible(gpus: Gpu[]): GpuSearch {
  const setting = process.env.CUDA_VISIBLE_DEVICES;
  const wanted = setting?.split(',').map((each) => each.trim());
  const shown = gpus.filter(
    (gpu) =>
      wanted?.some(
        (each) => each === String(gpu.index) || (each.startsWith('GPU-') && gpu.uuid.startsWith(each)),
      ) ?? true,
  );
  shown.sort((a, b) => (b.freeBytes ?? 0) - (a.freeBytes ?? 0));
  return { gpus: shown, reason: shown.length ? null : `CUDA_VISIBLE_DEVICES="${setting}" hides every GPU` };
}

export function findGpus(): Promise<GpuSearch> {
  return new Promise((resolve) => {
    const none = (reason: string) => resolve({ gpus: [], reason });
    // On WSL the tool is off the PATH.
    const env =
      process.platform === 'linux'
        ? { ...process.env, PATH: `${process.env.PATH}:/usr/lib/wsl/lib` }
        : undefined;
    const child = execFile('nvidia-smi', QUERY, { env }, (error, stdout, stderr) => {
      clearTimeout(deadline);
      const gpus = parseGpus(stdout);
      if (gpus.length > 0) resolve(visible(gpus));
      else if (errorCode(error) === 'ENOENT')
        none('this machine has no NVIDIA driver (nvidia-smi was not found)');
      else none(`nvidia-smi lists no GPU (${lastWords(stdout + stderr, 2) || 'it said nothing'})`);
    });
    // With a broken driver it can hang beyond any kill, so the deadline does not wait for it to end.
    const deadline = setTimeout(() => {
      child.kill('SIGKILL');
      child.unref();
      none('nvidia-smi does not answer');
    }, DEADLINE_MS);
  });
}
