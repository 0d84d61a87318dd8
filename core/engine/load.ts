/** Loads an engine into this process, which must have been started as `engineProcess` says. */
import { createRequire } from 'node:module';
import { failure } from '../system/errors.ts';
import type { EngineChoice } from './choice.ts';
import type { Engine } from './engine.ts';
import { FUSED, type Method } from './method.ts';
import { nativeEngine } from './native/native-engine.ts';
import type { Binding } from './native/session.ts';
import { runtimeFiles, type InstructionSet } from './runtime.ts';

interface KernelsAddon {
  widest: InstructionSet;
  /** Only one build's may be called in a process. */
  defineOps(): void;
}

const CUDA_FOLDER_FLAG = '--xla_gpu_cuda_data_dir';
const loadAddon = createRequire(import.meta.url);

/** TensorFlow, with the fused kernels for this CPU, or those that `ANNEAL_KERNELS` names. */
export function loadTensorFlow(runtime: string): Binding {
  const { root, binding, kernels } = runtimeFiles(runtime);
  try {
    const loaded = loadAddon(binding) as Binding;
    const { widest } = loadAddon(kernels('base')) as KernelsAddon;
    const narrower = (['base', 'avx2'] as const).find((set) => set === process.env.ANNEAL_KERNELS);
    (loadAddon(kernels(widest === 'base' ? widest : (narrower ?? widest))) as KernelsAddon).defineOps();
    return loaded;
  } catch (error) {
    throw failure(
      'broken-runtime',
      `TensorFlow does not load: ${(error as Error).message.split('\n')[0]}`,
      `Delete ${root}, and run \`anneal runtime install\`.`,
    );
  }
}

/** The portable engine has no `method`. */
export async function loadEngine({ runtime, gpu }: EngineChoice, method: Method = FUSED): Promise<Engine> {
  if (!runtime) return (await import('./portable/portable-engine.ts')).portableEngine();
  // XLA looks for NVIDIA's assembler and its maths library in the system's CUDA toolkit, which may not exist.
  if (gpu && !process.env.XLA_FLAGS?.includes(CUDA_FOLDER_FLAG))
    process.env.XLA_FLAGS = `${CUDA_FOLDER_FLAG}="${runtimeFiles(runtime).root}/env" ${process.env.XLA_FLAGS ?? ''}`;
  const binding = loadTensorFlow(runtime);
  if (gpu && !binding.isUsingGpuDevice()) {
    throw failure(
      'no-gpu',
      `TensorFlow cannot use the ${gpu.name} that this run was given, so it has not trained.`,
      'Check the NVIDIA driver there, as `anneal doctor` does. To train without a GPU, start anew with --device cpu, and --init-from if it has a checkpoint.',
    );
  }
  return nativeEngine(binding, method);
}
