/** This machine's WebGPU adapters. Dawn lists them in a process of its own, and the list is kept until it may be stale. */
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { AnnealError } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { appVersion } from '../system/paths.ts';
import { cachedResult, queryWorker, storeResult } from './checks.ts';
import { findGpus, type Gpu } from './gpus.ts';
import { adapterVariables } from './interface/adapter-variables.ts';
import type { Adapter, AdapterSearch } from './interface/adapter.ts';
import type { EngineChoice } from './interface/choice.ts';

/** How old a list may be. Only Linux shows a change of drivers or cards without Dawn, so what starts work asks anew. */
export const LIST_AGE_MS = { forecast: 3_600_000, recent: 60_000, fresh: 0 };

const DEADLINE_MS = 30_000;
const DAWN: EngineChoice = { name: 'webgpu', runtime: null, gpu: null };
const TOPIC = 'adapters';

function filesIn(folder: string): string[] {
  try {
    return fs.readdirSync(folder).map((name) => path.join(folder, name));
  } catch {
    return [];
  }
}

/** The manifests of Vulkan's drivers, where its loader looks for them on Linux, and the kernel's GPU devices. */
function linuxDriverFiles(): string[] {
  const { VK_DRIVER_FILES, VK_ICD_FILENAMES, VK_ADD_DRIVER_FILES = '' } = adapterVariables();
  const named = VK_DRIVER_FILES || VK_ICD_FILENAMES;
  const { XDG_CONFIG_HOME, XDG_CONFIG_DIRS, XDG_DATA_HOME, XDG_DATA_DIRS } = process.env;
  const roots = [
    XDG_CONFIG_HOME || path.join(os.homedir(), '.config'),
    XDG_CONFIG_DIRS || '/etc/xdg',
    '/etc',
    XDG_DATA_HOME || path.join(os.homedir(), '.local/share'),
    XDG_DATA_DIRS || '/usr/local/share:/usr/share',
  ].flatMap((each) => each.split(':'));
  const manifests = named
    ? named.split(':')
    : [...VK_ADD_DRIVER_FILES.split(':'), ...roots.flatMap((root) => filesIn(`${root}/vulkan/icd.d`))];
  const present = manifests.filter((file) => fs.existsSync(file));
  // A loader may have been built to look elsewhere, so a device counts even with no manifest.
  return named && present.length === 0 ? [] : [...present, ...filesIn('/dev/dri')];
}

async function askDawn(): Promise<AdapterSearch> {
  const deadline = AbortSignal.timeout(DEADLINE_MS);
  try {
    return await queryWorker<AdapterSearch>(DAWN, TOPIC, null, deadline);
  } catch (error) {
    if (!(error instanceof AnnealError)) throw error;
    const how = deadline.aborted ? 'does not answer' : `failed. ${error.message.replace(/\.$/, '')}`;
    return { adapters: [], fault: { reason: `the GPU's driver ${how}`, remedy: "Update the GPU's driver." } };
  }
}

/** A form asks at every keystroke. */
let asking: Promise<AdapterSearch> | undefined;

export async function findAdapters(maxAgeMs: number): Promise<AdapterSearch> {
  const variables = adapterVariables();
  const files = process.platform === 'linux' ? linuxDriverFiles() : null;
  if (files?.length === 0 || variables.ANNEAL_ADAPTER === 'none') return { adapters: [], fault: null };
  const changes = files?.map((file) => [file, fs.existsSync(file) && statIfPresent(file)?.ctimeMs]);
  const state = JSON.stringify([appVersion(), os.release(), variables, changes]);
  const known = cachedResult<{ state: string; at: number; search: AdapterSearch }>(DAWN, TOPIC);
  if (known?.state === state && Math.abs(Date.now() - known.at) < maxAgeMs) return known.search;
  const search = await (asking ??= askDawn().finally(() => (asking = undefined)));
  storeResult(DAWN, TOPIC, { state, at: Date.now(), search });
  return search;
}

/** The same card as NVIDIA's driver lists it, with its memory. Of two of one model, WebGPU does not tell which it has. */
export async function cardOf({ name, vendor }: Adapter): Promise<Gpu | undefined> {
  const alike = vendor === 'nvidia' ? (await findGpus()).gpus.filter((gpu) => gpu.name === name) : [];
  return alike.length === 1 ? alike[0] : undefined;
}

export const adapterChoice = (adapter: Adapter, card?: Gpu): EngineChoice => ({
  ...DAWN,
  gpu: adapter.software ? null : { uuid: card?.uuid ?? 'adapter', name: adapter.name },
  adapter,
});
