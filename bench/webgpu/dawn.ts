/** Dawn with its own defaults, apart from the instance that Anneal's engine uses. */
import { createRequire } from 'node:module';
import type * as Dawn from 'webgpu';
import { appPath } from '../../core/system/paths.ts';

export const loadDawn = () => createRequire(appPath('package.json'))('webgpu') as typeof Dawn;

/** It checks every call and computes nothing, so it needs no driver and takes no time. */
export const NULL_BACKEND = ['backend=null'];

/** An instance stops once nothing refers to it. */
const instances: GPU[] = [];

export async function adapterWith(options: string[]): Promise<{ gpu: GPU; adapter: GPUAdapter }> {
  const gpu = loadDawn().create(options);
  instances.push(gpu);
  const adapter = await gpu.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) throw new Error(`Dawn finds no adapter for the options ${JSON.stringify(options)}.`);
  return { gpu, adapter };
}
