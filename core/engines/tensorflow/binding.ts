/** Loads TensorFlow from a runtime, with the fused kernels for this CPU, or those that `ANNEAL_KERNELS` names. */
import { createRequire } from 'node:module';
import path from 'node:path';
import { failure } from '../../system/errors.ts';
import type { EngineChoice } from '../interface/choice.ts';
import { runtimeFiles, type InstructionSet } from '../runtime/runtime.ts';
import { setCudaDataDir } from '../xla/cuda-folder.ts';
import type { Binding } from './session.ts';

interface KernelsAddon {
  widest: InstructionSet;
  /** Only one build's may be called in a process. */
  defineOps(): void;
}

const loadAddon = createRequire(import.meta.url);

function loadAddons(runtime: string): Binding {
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
      `Delete ${root}, and install it again {terminal:with \`anneal runtime install\`}{window:on the Engine screen}.`,
    );
  }
}

export function loadBinding({ runtime, gpu }: EngineChoice): Binding {
  if (gpu) setCudaDataDir([path.join(runtimeFiles(runtime as string).root, 'env')]);
  const binding = loadAddons(runtime as string);
  if (!gpu || binding.isUsingGpuDevice()) return binding;
  throw failure(
    'no-gpu',
    `TensorFlow does not take the ${gpu.name}.`,
    'Check the NVIDIA driver with `nvidia-smi`. To train without a GPU, start anew with {setting:device=cpu}, and {setting:initFrom} if the run has a checkpoint.',
  );
}
