/** The engines. Another is a name in `names.ts` and an entry here, with a place in `candidates.ts` if `auto` may take it. */
import { nodeExecutable, runtimeRoot, workspacePath } from '../system/paths.ts';
import { native } from './entries/native.ts';
import { portable } from './entries/portable.ts';
import { webgpu } from './entries/webgpu.ts';
import { xla } from './entries/xla.ts';
import type { EngineChoice } from './interface/choice.ts';
import type { Engine } from './interface/engine.ts';
import type { EngineEntry, LoadOptions } from './interface/entry.ts';
import type { Layout } from './interface/layout.ts';
import type { Method } from './interface/method.ts';
import type { Device, EngineName, EngineRequest } from './interface/names.ts';
import { runtimeFiles } from './runtime/runtime.ts';

export const ENGINES: Record<EngineName, EngineEntry> = { native, xla, webgpu, portable };

/** The engines that a request may get on a CPU or an NVIDIA card, the best first. */
export function enginesFor({ engine, xla }: EngineRequest, device: Device): EngineName[] {
  if (engine !== 'auto') return [engine];
  if (device === 'cpu') return ['native', 'portable'];
  return [xla === 'off' ? 'native' : 'xla'];
}

/** The program and the environment for a process that computes with `layout`. */
export function engineProcess(choice: EngineChoice, layout: Pick<Layout, 'lanes' | 'threads'>) {
  const environment = ENGINES[choice.name].environment(choice, layout);
  if (!choice.runtime) return { node: nodeExecutable(), environment };
  return {
    node: runtimeFiles(choice.runtime).node,
    environment: { ...environment, ANNEAL_RUNTIME: runtimeRoot() },
  };
}

/** Where an engine keeps compiled programs for every run of the workspace. */
export const programCache = (): string => workspacePath('cache', 'programs');

/** Loads an engine into this process, which must have been started as `engineProcess` says. */
export const loadEngine = (
  choice: EngineChoice,
  method?: Method,
  options: LoadOptions = {},
): Promise<Engine> => ENGINES[choice.name].load(choice, method, options);
