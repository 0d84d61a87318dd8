/** The native runtime on disk: a folder per recipe and variant, side by side, so that a run keeps the one it began with. */
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../system/errors.ts';
import { runtimeRoot } from '../system/paths.ts';
import { lastWords } from '../system/processes.ts';

/** Names what `resources/install-runtime.sh` installs, the kernels included. Change it when they change. */
const RECIPE = 'tf2.19.1-node24-2';

export type Variant = 'cpu' | 'cuda';
/** `node` is Node alone, for a server that runs other people's trainers. */
export type ServerVariant = Variant | 'node';

/** The oldest NVIDIA driver that runs the CUDA build. */
export const OLDEST_DRIVER = 525;

export const runtimeName = (variant: ServerVariant): string => `${RECIPE}-${variant}`;

export function variantOf(runtime: string): Variant {
  const variant = (['cpu', 'cuda'] as const).find((each) => runtimeName(each) === runtime);
  if (variant) return variant;
  throw refusal(
    'no-runtime',
    `This run needs the runtime ${runtime}, which this version does not install.`,
    'Go on from its checkpoint with --init-from.',
  );
}

/** The kernels are built for each. `base` runs on any CPU of its architecture. */
export type InstructionSet = 'base' | 'avx2' | 'avx512';

export function runtimeFiles(name: string) {
  const root = path.join(runtimeRoot(), name);
  return {
    root,
    ready: path.join(root, 'ready'),
    // The system's Node would load an older C++ library than TensorFlow needs.
    node: path.join(root, 'env', 'bin', 'node'),
    binding: path.join(root, 'tfjs_binding.node'),
    kernels: (set: InstructionSet) => path.join(root, `kernels-${set}.node`),
    log: path.join(runtimeRoot(), `${name}.log`),
  };
}

export function isInstalled(name: string): boolean {
  const { ready, node, binding, kernels } = runtimeFiles(name);
  return [ready, node, binding, kernels('base')].every((file) => fs.existsSync(file));
}

/** An installed runtime that computes on the CPU, as the CUDA one can too. */
export function installedCpuRuntime(): string | undefined {
  return [runtimeName('cpu'), runtimeName('cuda')].find(isInstalled);
}

/** Why this platform can have no such runtime, if so. */
export function unsupportedReason(variant: Variant): string | null {
  if (process.platform === 'win32')
    return 'conda-forge has no Windows build of TensorFlow; it does run under WSL';
  if (variant === 'cuda' && process.platform !== 'linux')
    return "TensorFlow's CUDA build exists only for Linux";
  return null;
}

export interface Probe {
  /** Null if TensorFlow does not load. */
  version: string | null;
  usesGpu: boolean;
  /** What it complained of. */
  complaint: string;
}

/** Loads TensorFlow in a process of its own, with only `gpu` visible, and asks which device it took. */
export function probeRuntime(name: string, gpu: string | null): Promise<Probe> {
  const { node, binding } = runtimeFiles(name);
  const script = 'const b = require(process.argv[1]); console.log(b.TF_Version, b.isUsingGpuDevice())';
  const env = { ...process.env, ...deviceEnvironment(gpu), TF_CPP_MIN_LOG_LEVEL: '1' };
  return new Promise((resolve) => {
    execFile(node, ['-e', script, binding], { env, timeout: 120_000 }, (error, stdout, stderr) => {
      const [version, usesGpu] = stdout.trim().split(' ');
      const complaint =
        /^\w*Error: .*/m.exec(stderr)?.[0] ??
        (lastWords(stderr, 2) || (error ? `it ended with ${error.signal ?? error.code}` : ''));
      resolve({ version: error ? null : version, usesGpu: usesGpu === 'true', complaint });
    });
  });
}

/** The binding takes the last GPU that it sees, so it is shown one or none. */
export function deviceEnvironment(gpu: string | null): Record<string, string> {
  if (gpu === null) return { CUDA_VISIBLE_DEVICES: '-1' };
  return {
    CUDA_VISIBLE_DEVICES: gpu,
    TF_FORCE_GPU_ALLOW_GROWTH: 'true',
    TF_DETERMINISTIC_OPS: '1',
    // Should a build lack the deterministic kernel for the embedding's gradient, it trains all the same.
    TF_DISABLE_SEGMENT_REDUCTION_OP_DETERMINISM_EXCEPTIONS: '1',
  };
}
