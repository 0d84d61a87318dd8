/** The WebGPU benchmark among the others. It has a process of its own, since a driver may crash. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appPath } from '../../core/system/paths.ts';

export async function benchWebGpu(): Promise<void> {
  const child = spawn(process.execPath, [appPath('dist', 'bench', 'webgpu.mjs')], { stdio: 'inherit' });
  const [status] = (await once(child, 'close')) as [number | null];
  if (status !== 0) process.exitCode = 1;
}
