/** What this machine can train on, and what to do about each lack. Every claim is tried, not assumed. */
import os from 'node:os';
import { appVersion, runtimeRoot, workspacePath } from '../system/paths.ts';
import { cpuModel, usableMemory } from '../system/processes.ts';
import { findGpus, type Gpu } from './gpus.ts';
import { hasCondaTool } from './install.ts';
import {
  installedCpuRuntime,
  isInstalled,
  probeRuntime,
  runtimeFiles,
  runtimeName,
  unsupportedReason,
  type Variant,
} from './runtime.ts';

export interface Finding {
  available: boolean;
  /** What it is, or why it is not available. */
  detail: string;
  remedy: string | null;
  /** The variant of the runtime whose install is the remedy. */
  install: Variant | null;
}

export interface Diagnosis {
  version: string;
  workspace: string;
  runtime_folder: string;
  /** micromamba, mamba or conda is there for the installer. */
  conda_found: boolean;
  engines: { native: Finding; portable: Finding };
  devices: { cpu: { model: string; cores: number; memory_bytes: number }; gpu: Finding & { cards: Gpu[] } };
}

export const present = (detail: string): Finding => ({
  available: true,
  detail,
  remedy: null,
  install: null,
});

export function lacking(detail: string, remedy: string, install: Variant | null = null): Finding {
  return { available: false, detail, remedy, install };
}

async function checkNative(): Promise<Finding> {
  const unsupported = unsupportedReason('cpu');
  if (unsupported) return lacking(`Not available: ${unsupported}.`, 'Use the portable engine, or WSL.');
  const runtime = installedCpuRuntime();
  if (!runtime)
    return lacking(
      'Not installed. It takes about 800 MB, and no root.',
      'Run `anneal runtime install`.',
      'cpu',
    );
  const { version, complaint } = await probeRuntime(runtime, null);
  if (version) return present(`TensorFlow ${version}`);
  return lacking(
    `Installed, but it does not load: ${complaint}`,
    `Delete ${runtimeFiles(runtime).root}, and run \`anneal runtime install\`.`,
  );
}

async function checkGpu(): Promise<Diagnosis['devices']['gpu']> {
  const { gpus, reason } = await findGpus();
  const judge = async (): Promise<Finding> => {
    const obstacle = reason ?? unsupportedReason('cuda');
    if (obstacle)
      return lacking(
        `None: ${obstacle}.`,
        'Training uses the CPU. A GPU needs Linux, an NVIDIA card and its driver.',
      );
    const [{ name, uuid }] = gpus;
    if (!isInstalled(runtimeName('cuda'))) {
      return lacking(
        `${name} is there, but the CUDA runtime is not installed.`,
        'Run `anneal runtime install --cuda`.',
        'cuda',
      );
    }
    const { usesGpu, complaint } = await probeRuntime(runtimeName('cuda'), uuid);
    return usesGpu
      ? present(name)
      : lacking(
          `TensorFlow does not take the ${name}: ${complaint || 'it gives no reason'}`,
          'Update the NVIDIA driver.',
        );
  };
  return { ...(await judge()), cards: gpus };
}

/** The portable engine is tried by the caller, in a process that may compute. */
export async function diagnose(checkPortable: Promise<Finding>): Promise<Diagnosis> {
  const [native, portable, gpu] = await Promise.all([checkNative(), checkPortable, checkGpu()]);
  const cpu = {
    model: cpuModel(),
    cores: os.availableParallelism(),
    memory_bytes: usableMemory(),
  };
  return {
    version: appVersion(),
    workspace: workspacePath(),
    runtime_folder: runtimeRoot(),
    conda_found: hasCondaTool(),
    engines: { native, portable },
    devices: { cpu, gpu },
  };
}
