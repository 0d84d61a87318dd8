/** This machine's WebGPU adapters in words, for the board and `doctor`. */
import type { AdapterView } from '../servers/probe/adapters.ts';
import { adapterChoice, findAdapters, LIST_AGE_MS } from './adapters.ts';
import { failedSelfCheck } from './checks.ts';
import { usableAdapters } from './choose-adapter.ts';
import { adapterVariables } from './interface/adapter-variables.ts';
import type { Adapter } from './interface/adapter.ts';

export const SOFTWARE_USE =
  'A software adapter, which computes slowly on the CPU. Only {setting:engine=webgpu} takes it.';

export const describeAdapter = ({ driver, f16, subgroups }: Adapter): string =>
  [driver, f16 && 'f16', subgroups && 'subgroups'].filter(Boolean).join(', ');

/** Software adapters are left out where there is a GPU. */
export async function adapterViews(): Promise<AdapterView[]> {
  const search = await findAdapters(LIST_AGE_MS.recent);
  const { usable, lack } = usableAdapters(search, { engine: 'auto', device: 'auto' }, adapterVariables());
  function useOf(adapter: Adapter): string {
    if (adapter.software) return SOFTWARE_USE;
    if (lack) return `Not used: ${lack.reason}.`;
    if (adapter !== usable[0]) return `WebGPU takes the ${usable[0].name} first.`;
    return failedSelfCheck(adapterChoice(adapter))
      ? "Not used, since it has failed Anneal's check."
      : 'Runs on this machine can train on it, through WebGPU.';
  }
  const real = search.adapters.filter(({ software }) => !software);
  return (real.length > 0 ? real : search.adapters).map((adapter) => ({
    ...adapter,
    detail: describeAdapter(adapter),
    reason: useOf(adapter),
  }));
}
