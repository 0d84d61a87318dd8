/** The NVIDIA GPUs of this machine, or why there are none to use. */
import { execFile } from 'node:child_process';
import { errorCode } from '../system/errors.ts';
import { outputTail } from '../system/processes.ts';

export interface Gpu {
  uuid: string;
  index: number;
  name: string;
  /** Null where the card does not tell, as with memory that is shared with the CPU. */
  totalBytes: number | null;
  freeBytes: number | null;
  /** Its version, such as 550.54.15; null if it does not tell. */
  driver: string | null;
}

export interface GpuSearch {
  /** The one with the most free memory first. */
  gpus: Gpu[];
  /** Why `gpus` is empty. */
  reason: string | null;
}

const DEADLINE_MS = 10_000;
// The name comes last, because it may hold commas.
const CARDS = 'index,uuid,memory.total,memory.free,name';

function parseGpus(output: string, driver: string | null): Gpu[] {
  const bytes = (cell: string) => (/^\d+$/.test(cell) ? Number(cell) * 2 ** 20 : null);
  return [...output.matchAll(/^(\d+), (GPU-\S+), ([^,]+), ([^,]+), (.*?)\r?$/gm)].map(
    ([, index, uuid, total, free, name]) => {
      return { uuid, index: Number(index), name, totalBytes: bytes(total), freeBytes: bytes(free), driver };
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

/** `fault` says why there may be no answer. */
export function askNvidiaSmi(query: string): Promise<{ output: string; fault: string }> {
  return new Promise((resolve) => {
    // On WSL the tool is off the PATH.
    const env =
      process.platform === 'linux'
        ? { ...process.env, PATH: `${process.env.PATH}:/usr/lib/wsl/lib` }
        : undefined;
    const args = [query, '--format=csv,noheader,nounits'];
    const child = execFile('nvidia-smi', args, { env, windowsHide: true }, (error, output, stderr) => {
      clearTimeout(deadline);
      const fault =
        errorCode(error) === 'ENOENT'
          ? 'this machine has no NVIDIA driver (nvidia-smi was not found)'
          : `nvidia-smi lists no GPU (${outputTail(output + stderr, 2) || 'it said nothing'})`;
      resolve({ output, fault });
    });
    // With a broken driver it can hang beyond any kill, so the deadline does not wait for it to end.
    const deadline = setTimeout(() => {
      child.kill('SIGKILL');
      child.unref();
      resolve({ output: '', fault: 'nvidia-smi does not answer' });
    }, DEADLINE_MS);
  });
}

export async function findGpus(): Promise<GpuSearch> {
  const [cards, driver] = await Promise.all(
    [CARDS, 'driver_version'].map((fields) => askNvidiaSmi(`--query-gpu=${fields}`)),
  );
  const gpus = parseGpus(cards.output, /^\d+(\.\d+)+(?=\r?$)/m.exec(driver.output)?.[0] ?? null);
  return gpus.length > 0 ? visible(gpus) : { gpus, reason: cards.fault };
}

/** The oldest NVIDIA driver that runs CUDA 12, which both runtimes for a GPU are built on. */
export const OLDEST_DRIVER = 525;

/** Why the card's driver will not do, if so. */
export function outdatedDriverReason({ name, driver }: Gpu): string | null {
  if (driver === null || Number.parseInt(driver) >= OLDEST_DRIVER) return null;
  return `the NVIDIA driver of the ${name} is version ${driver}, and CUDA 12 needs ${OLDEST_DRIVER} or later`;
}
