/** An engine and device once chosen, and how to start a process on them. */
import { z } from 'zod';
import { nodeExecutable, runtimeRoot } from '../system/paths.ts';
import type { Layout } from './layout.ts';
import { deviceEnvironment, runtimeFiles } from './runtime.ts';

export const engineChoiceSchema = z.object({
  /** The native runtime's name; null for the portable engine. */
  runtime: z
    .string()
    .regex(/^\w[\w.-]*$/)
    .nullable(),
  /** The GPU's UUID and name; null for the CPU. */
  gpu: z.object({ uuid: z.string(), name: z.string() }).nullable(),
});
export type EngineChoice = z.infer<typeof engineChoiceSchema>;

export const engineName = ({ runtime }: EngineChoice): 'native' | 'portable' =>
  runtime ? 'native' : 'portable';

export function cpuChoice(runtime: string | null): EngineChoice {
  return { runtime, gpu: null };
}

/** The program and the environment for a process that computes with `layout`. */
export function engineProcess(choice: EngineChoice, { lanes, threads }: Pick<Layout, 'lanes' | 'threads'>) {
  if (!choice.runtime) return { node: nodeExecutable(), environment: {} };
  const environment: Record<string, string> = {
    ...deviceEnvironment(choice.gpu?.uuid ?? null),
    ANNEAL_RUNTIME: runtimeRoot(),
    TF_CPP_MIN_LOG_LEVEL: '2',
    // oneDNN would only replace the few small ops that are not fused, and TensorFlow turns it on by the CPU's make.
    TF_ENABLE_ONEDNN_OPTS: '0',
    TF_NUM_INTRAOP_THREADS: String(threads),
    TF_NUM_INTEROP_THREADS: String(Math.max(2, lanes)),
    // A step frees what the next one allocates. glibc should keep it, not hand it back to the kernel each time.
    MALLOC_TRIM_THRESHOLD_: String(2 ** 30),
    MALLOC_MMAP_THRESHOLD_: String(2 ** 25),
    MALLOC_TOP_PAD_: String(2 ** 26),
  };
  return { node: runtimeFiles(choice.runtime).node, environment };
}
