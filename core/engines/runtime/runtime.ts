/** The runtimes on disk: a folder for each, side by side, so that a run keeps the one it began with. */
import fs from 'node:fs';
import path from 'node:path';
import { refusal, type AnnealError } from '../../system/errors.ts';
import { runtimeRoot } from '../../system/paths.ts';
import { formatBytes } from '../../system/units.ts';
import { ownLibcObstacle } from './libc.ts';

/** TensorFlow for the CPU, XLA's plugin for NVIDIA cards, and TensorFlow for them. */
export const VARIANTS = ['cpu', 'cuda', 'tensorflow-cuda'] as const;
export type RuntimeVariant = (typeof VARIANTS)[number];
/** `node` is Node alone, for a server that runs other people's trainers. */
export type ServerVariant = RuntimeVariant | 'node';

/** Runs that are stored name their runtime, so one that changes must stay installable. */
const TENSORFLOW = 'tf2.19.1-node24-2';
/** It changes with the kernels' sources, here and in two scripts. An installed runtime then gets the new ones added. */
export const KERNELS = 'kernels2';

/** What `resources/install-runtime.sh` installs. `npm run verify` holds the size of `cuda` on disk to the real one. */
export const RUNTIMES: Record<
  ServerVariant,
  { name: string; label: string; downloadBytes: number; diskBytes: number }
> = {
  cpu: { name: `${TENSORFLOW}-cpu`, label: 'native TensorFlow', downloadBytes: 0.16e9, diskBytes: 0.8e9 },
  cuda: { name: 'xla0.10.2-node24-1-cuda', label: 'XLA and CUDA', downloadBytes: 1.4e9, diskBytes: 3.1e9 },
  'tensorflow-cuda': {
    name: `${TENSORFLOW}-cuda`,
    label: 'TensorFlow and CUDA',
    downloadBytes: 2.5e9,
    diskBytes: 6e9,
  },
  node: { name: `${TENSORFLOW}-node`, label: 'Node', downloadBytes: 0.05e9, diskBytes: 0.2e9 },
};

export const runtimeName = (variant: ServerVariant): string => RUNTIMES[variant].name;

export function describeSize(variant: ServerVariant): string {
  const { downloadBytes, diskBytes } = RUNTIMES[variant];
  return `about ${formatBytes(downloadBytes)} to download, ${formatBytes(diskBytes)} on disk`;
}

/** The start of a sentence that says how to install it. */
export const installAdvice = (variant: RuntimeVariant): string =>
  `{terminal:Run \`anneal runtime install${variant === 'cpu' ? '' : ` --${variant}`}\`}{window:Install it on the Engine screen}`;

export function variantOf(runtime: string): RuntimeVariant {
  const variant = VARIANTS.find((each) => runtimeName(each) === runtime);
  if (variant) return variant;
  throw refusal(
    'no-runtime',
    `This run needs the runtime ${runtime}, which this version does not install.`,
    'Go on from its checkpoint with {setting:initFrom}.',
  );
}

/** The kernels are built for each. `base` runs on any CPU of its architecture. */
export type InstructionSet = 'base' | 'avx2' | 'avx512';

export function runtimeFiles(name: string) {
  const root = path.join(runtimeRoot(), name);
  return {
    root,
    ready: path.join(root, 'ready'),
    // The system's Node would load an older C++ library than TensorFlow and XLA need.
    node: path.join(root, 'env', 'bin', 'node'),
    binding: path.join(root, 'tfjs_binding.node'),
    kernels: (set: InstructionSet) => path.join(root, `${KERNELS}-${set}.node`),
    // It looks for its libraries four folders up.
    plugin: path.join(root, 'env/lib/python3.12/site-packages/jax_plugins/xla_cuda12/xla_cuda_plugin.so'),
    cudnn: path.join(root, 'env', 'lib', 'libcudnn.so.9'),
    log: path.join(runtimeRoot(), `${name}.log`),
  };
}

const allExist = (...files: string[]) => files.every((file) => fs.existsSync(file));

export function hasTensorFlow(name: string): boolean {
  const { ready, node, binding, kernels } = runtimeFiles(name);
  return allExist(ready, node, binding, kernels('base'));
}

/** Whether all that it lacks is today's kernels, which take a compiler and no download. */
export function lacksOnlyKernels(name: string): boolean {
  const { ready, node, binding, kernels, cudnn } = runtimeFiles(name);
  const hasCuda = name !== runtimeName('tensorflow-cuda') || allExist(cudnn);
  return allExist(ready, node, binding) && hasCuda && !allExist(kernels('base'));
}

/** TensorFlow's CUDA build was once installed without CUDA's libraries. Such a folder is installed again. */
export function isInstalled(name: string): boolean {
  const { ready, node, plugin, cudnn } = runtimeFiles(name);
  if (name === runtimeName('cuda')) return allExist(ready, node, plugin, cudnn);
  return hasTensorFlow(name) && (name !== runtimeName('tensorflow-cuda') || allExist(cudnn));
}

/** The name of a runtime that is there and serves as this variant. TensorFlow's CUDA build computes on a CPU too. */
export function installedRuntime(variant: RuntimeVariant): string | undefined {
  if (variant === 'cpu') return [runtimeName('cpu'), runtimeName('tensorflow-cuda')].find(hasTensorFlow);
  return [runtimeName(variant)].find(isInstalled);
}

const SYSTEM_NAMES: Partial<Record<NodeJS.Platform, string>> = { darwin: 'macOS', win32: 'Windows' };

/** Why that machine can have no such runtime, if so. conda-forge builds TensorFlow only for Linux on x64. */
export function unsupportedReason(
  variant: RuntimeVariant,
  platform = process.platform,
  arch = process.arch,
  libcObstacle: () => string | null = ownLibcObstacle,
): string | null {
  if (platform !== 'linux' && variant !== 'cpu')
    return 'the runtimes for NVIDIA GPUs exist only for Linux, and WSL';
  const system = platform === 'linux' ? `Linux on ${arch}` : (SYSTEM_NAMES[platform] ?? platform);
  const isBuilt = platform === 'linux' && (arch === 'x64' || (arch === 'arm64' && variant === 'cuda'));
  if (!isBuilt)
    return `conda-forge has no build of ${variant === 'cuda' ? 'XLA' : 'TensorFlow'} for ${system}`;
  const obstacle = libcObstacle();
  return obstacle && `the system ${obstacle}`;
}

/** Why no install is tried here, if so. A runtime that is there already still gets new kernels. */
export const installObstacle = (variant: RuntimeVariant): string | null =>
  lacksOnlyKernels(runtimeName(variant)) ? null : unsupportedReason(variant);

export const noNativeRuntime = (reason: string): AnnealError =>
  refusal(
    'unsupported-platform',
    `This machine can have no native runtime: ${reason}.`,
    'Nothing needs installing: {setting:engine=auto} trains on its GPU through WebGPU, or else on the portable engine.',
  );
