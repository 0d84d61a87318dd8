/** Loads an engine into this process, which must have been started as `engineProcess` says. */
import { failure } from '../system/errors.ts';
import type { EngineChoice } from './choice.ts';
import type { Engine } from './engine.ts';
import { nativeEngine } from './native/native-engine.ts';
import { loadBinding, type Binding } from './native/session.ts';
import { runtimeFiles } from './runtime.ts';

export async function loadEngine({ runtime, gpu }: EngineChoice): Promise<Engine> {
  if (!runtime) return (await import('./portable/portable-engine.ts')).portableEngine();
  const files = runtimeFiles(runtime);
  let binding: Binding;
  try {
    binding = loadBinding(files.binding);
  } catch (error) {
    const reason = (error as Error).message.split('\n')[0];
    throw failure(
      'broken-runtime',
      `TensorFlow does not load: ${reason}`,
      `Delete ${files.root}, and run \`anneal runtime install\`.`,
    );
  }
  if (gpu && !binding.isUsingGpuDevice()) {
    throw failure(
      'no-gpu',
      `TensorFlow cannot use the ${gpu.name} that this run was given, so it has not trained.`,
      'Check the NVIDIA driver there, as `anneal doctor` does. To train without a GPU, start anew with --device cpu, and --init-from if it has a checkpoint.',
    );
  }
  return nativeEngine(binding);
}
