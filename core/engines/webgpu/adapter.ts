/**
 * Loads Dawn, the implementation of WebGPU in the package `webgpu`, and opens this machine's adapters. A driver may
 * crash its process, so no host calls these.
 */
import { createRequire } from 'node:module';
import type * as Dawn from 'webgpu';
import { failure } from '../../system/errors.ts';
import { appPath } from '../../system/paths.ts';
import type { Adapter, AdapterLack, AdapterSearch } from '../interface/adapter.ts';
import { restoreDriverVariables } from '../interface/adapter-variables.ts';
import { firstLine } from './device.ts';

/**
 * Dawn guards a browser against any page's shaders: it clamps each index, checks each divisor and clears a workgroup's
 * memory, all in the innermost loops. Anneal's shaders need none of it, as the tests check.
 */
const UNGUARDED =
  'enable-dawn-features=disable_robustness,disable_workgroup_init,disable_polyfills_on_integer_div_and_mod';

/** By the adapter that each is bound to. An instance stops once nothing refers to it. */
const instances = new Map<string | undefined, GPU>();

function instanceFor(name: string | undefined): GPU {
  restoreDriverVariables();
  // A worker runs from a copy in the workspace, which has no packages beside it.
  const dawn = createRequire(appPath('package.json'))('webgpu') as typeof Dawn;
  const instance =
    instances.get(name) ?? dawn.create([UNGUARDED, ...(name === undefined ? [] : [`adapter=${name}`])]);
  instances.set(name, instance);
  return instance;
}

/** The one of that name, or else the fastest that there is, which may be a software one. An adapter gives one device. */
export async function requestAdapter(name?: string): Promise<GPUAdapter | null> {
  return instanceFor(name).requestAdapter({ powerPreference: 'high-performance' });
}

/** WebGPU has no list of adapters, but Dawn gives one when it is asked for a name that none has. */
async function adapterNames(): Promise<string[]> {
  try {
    await requestAdapter('(list)');
    return [];
  } catch (error) {
    const listed = (error as Error).message.matchAll(/^ \* backend: '\w+', name: '(.*)'$/gm);
    const names = [...listed].map(([, name]) => name);
    if (names.length === 0) throw error;
    return names;
  }
}

const describeAdapter = (name: string, { info, features }: GPUAdapter): Adapter => ({
  name,
  vendor: info.vendor,
  driver: info.description,
  // In a virtual machine, Windows also lists WARP as if it were hardware.
  software: info.isFallbackAdapter || name.includes('Microsoft Basic Render'),
  f16: features.has('shader-f16'),
  subgroups: features.has('subgroups'),
});

const DAWN_NEEDS: Partial<Record<NodeJS.Platform, string>> = {
  linux:
    'It needs glibc 2.34 and the C++ library of GCC 12, as in Ubuntu 22.04 and Debian 12, and does not run on musl.',
  darwin: 'It is built for macOS 26. Update macOS.',
  win32: "Install Microsoft's Visual C++ Redistributable.",
};

/** Explains an error of loading Dawn, or of starting it. */
export function dawnFault(error: unknown, platform = process.platform, arch = process.arch): AdapterLack {
  const { message, code } = error as NodeJS.ErrnoException;
  // The linker names each file by its whole path.
  const words = message.split(/\.?\r?\n/)[0].replace(/\/[^:()']*\//g, '');
  if (code === 'ERR_DLOPEN_FAILED')
    return { reason: `Dawn, WebGPU's library, does not load (${words})`, remedy: DAWN_NEEDS[platform] ?? '' };
  if (code !== 'MODULE_NOT_FOUND')
    return { reason: `Dawn, WebGPU's library, failed (${words})`, remedy: "Update the GPU's driver." };
  return message.includes('dawn.node')
    ? { reason: `Dawn, WebGPU's library, has no build for ${platform} on ${arch}`, remedy: '' }
    : { reason: 'the package webgpu is missing', remedy: 'Install Anneal again.' };
}

/** The answer to `worker.mjs --ask adapters`. */
export async function listAdapters(): Promise<AdapterSearch> {
  try {
    const adapters: Adapter[] = [];
    for (const name of await adapterNames()) {
      const adapter = await requestAdapter(name);
      if (adapter) adapters.push(describeAdapter(name, adapter));
    }
    return { adapters, fault: null };
  } catch (error) {
    return { adapters: [], fault: dawnFault(error) };
  }
}

export async function openAdapter({ name }: Adapter): Promise<GPUAdapter> {
  const adapter = await requestAdapter(name).catch(() => null);
  if (adapter) return adapter;
  const hint =
    'Check that it is connected, and {terminal:run `anneal doctor`}{window:see the Engine screen}.';
  throw failure('no-gpu', `WebGPU no longer finds the ${name}.`, hint);
}

export const requestDevice = (adapter: GPUAdapter, descriptor?: GPUDeviceDescriptor): Promise<GPUDevice> =>
  adapter.requestDevice(descriptor).catch((error: Error) => {
    const message = `WebGPU cannot open the GPU: ${firstLine(error.message)}.`;
    throw failure('no-gpu', message, 'Close other programs that use it, or update its driver.');
  });

/** Fails unless its driver gives a device. */
export async function tryAdapter(wanted: Adapter): Promise<void> {
  (await requestDevice(await openAdapter(wanted))).destroy();
}
