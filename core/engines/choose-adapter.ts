/** Which of the machine's WebGPU adapters a request may have. */
import { formatList } from '../system/units.ts';
import type { AdapterVariables } from './interface/adapter-variables.ts';
import type { Adapter, AdapterLack, AdapterSearch } from './interface/adapter.ts';
import type { EngineRequest } from './interface/names.ts';

/** Vulkan, Metal and Direct3D heed none of these, so a card that they hide would be taken from whoever has it. */
const VISIBILITY: Partial<Record<string, (keyof AdapterVariables)[]>> = {
  nvidia: ['CUDA_VISIBLE_DEVICES'],
  amd: ['HIP_VISIBLE_DEVICES', 'ROCR_VISIBLE_DEVICES', 'CUDA_VISIBLE_DEVICES'],
  intel: ['ZE_AFFINITY_MASK'],
};

const DRIVER_REMEDIES: Partial<Record<NodeJS.Platform, string>> = {
  linux:
    "A GPU needs its Vulkan driver (for AMD and Intel, Mesa's), Vulkan's loader (libvulkan.so.1), and access to /dev/dri.",
  win32: "A GPU needs its maker's driver, for Direct3D 12.",
};

/** As CUDA reads it: up to the first entry that names no card. */
function countVisible(setting: string, cards: number): number {
  const entries = setting.split(',').map((each) => each.trim());
  const end = entries.findIndex((each) => !(/^\d+$/.test(each) ? Number(each) < cards : /^GPU-/.test(each)));
  return new Set(end < 0 ? entries : entries.slice(0, end)).size;
}

/** Why the environment keeps jobs off this GPU, if it does. `isAsked` is for one that plainly asks for the CPU. */
function whyHidden(
  { name, vendor }: Adapter,
  all: Adapter[],
  variables: AdapterVariables,
  isNamed: boolean,
): (AdapterLack & { isAsked?: boolean }) | null {
  const { CUDA_VISIBLE_DEVICES: cuda, SLURM_JOB_ID, SLURM_JOB_GPUS, SLURM_STEP_GPUS } = variables;
  const hasGpus = SLURM_JOB_GPUS || SLURM_STEP_GPUS || Number(variables.SLURM_GPUS_ON_NODE) > 0;
  if (SLURM_JOB_ID && !hasGpus)
    return { reason: 'this Slurm job has no GPU', remedy: 'Ask Slurm for one.', isAsked: true };
  const cards = all.filter((each) => each.vendor === vendor).length;
  // Hiding every card from CUDA is the usual way to ask for the CPU.
  const asksForCpu = !isNamed && cuda !== undefined && /^\s*(-1|NoDevFiles)?\s*$/.test(cuda);
  const hiding = asksForCpu
    ? 'CUDA_VISIBLE_DEVICES'
    : VISIBILITY[vendor]?.find(
        (key) => variables[key] !== undefined && countVisible(variables[key], cards) < cards,
      );
  if (!hiding) return null;
  const setting = variables[hiding] as string;
  const stated = `${hiding}="${setting}"`;
  if (asksForCpu || countVisible(setting, cards) === 0)
    return { reason: `${stated} hides the ${name}`, remedy: `Unset ${hiding}.`, isAsked: asksForCpu };
  const hasOwnName = all.filter((each) => each.name === name).length === 1;
  if (hasOwnName && variables.ANNEAL_ADAPTER) return null;
  return {
    reason: `${stated} hides some of the cards, and WebGPU cannot tell which`,
    remedy: `Unset ${hiding}${hasOwnName ? ', or name yours in ANNEAL_ADAPTER' : ''}.`,
  };
}

/** The adapters that the request may have, the best first, or why there are none. `note` is on a better one that is hidden. */
export function usableAdapters(
  { adapters, fault }: AdapterSearch,
  { engine, device }: Pick<EngineRequest, 'engine' | 'device'>,
  variables: AdapterVariables,
  platform = process.platform,
): { usable: Adapter[]; lack: AdapterLack | null; note?: string } {
  const none = (reason: string, remedy: string) => ({ usable: [], lack: { reason, remedy } });
  const wanted = variables.ANNEAL_ADAPTER?.toLowerCase() ?? '';
  const installDriver = DRIVER_REMEDIES[platform] ?? '';
  if (wanted === 'none') return none('ANNEAL_ADAPTER=none turns WebGPU off', 'Unset ANNEAL_ADAPTER.');
  if (fault) return { usable: [], lack: fault };
  if (adapters.length === 0) return none('WebGPU finds no adapter on this machine', installDriver);
  const matching = adapters.filter(({ name }) => name.toLowerCase().includes(wanted));
  if (matching.length === 0) {
    const names = formatList([...new Set(adapters.map(({ name }) => name))]);
    return none(
      `no adapter's name has ANNEAL_ADAPTER="${variables.ANNEAL_ADAPTER}" in it`,
      `There are: ${names}.`,
    );
  }

  const isNamed = engine === 'webgpu';
  const software = matching.filter((each) => each.software);
  if (device === 'cpu') {
    if (isNamed && software.length > 0) return { usable: software, lack: null };
    return none(
      'on a CPU it needs a software adapter, and this machine has none',
      'Leave out {setting:device}.',
    );
  }
  const real = matching.filter((each) => !each.software);
  const lacks = real.map((each) => whyHidden(each, adapters, variables, isNamed));
  const usable = [...real.filter((_, at) => !lacks[at]), ...(isNamed && device !== 'gpu' ? software : [])];
  const best = lacks.at(0);
  const note =
    best && !best.isAsked ? `The ${real[0].name} is not used: ${best.reason}. ${best.remedy}` : undefined;
  if (usable.length > 0) return { usable, lack: null, note };
  const reason = `WebGPU finds only a software adapter, ${matching[0].name}`;
  return { usable, lack: best ?? { reason, remedy: installDriver }, note };
}
