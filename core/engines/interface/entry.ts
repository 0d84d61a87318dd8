/** What the registry knows of an engine. Hosts read these too, so an entry imports its engine only when it is loaded. */
import type { Network } from '../../nn/network.ts';
import type { RuntimeVariant } from '../runtime/runtime.ts';
import type { EngineChoice } from './choice.ts';
import type { Engine } from './engine.ts';
import type { Layout } from './layout.ts';
import type { Method } from './method.ts';
import type { Device, EngineRequest, MethodRequest } from './names.ts';

/** What an engine says of the device that it has really opened. */
export interface DeviceInfo {
  /** Such as the library's version. */
  detail: string;
  /** An NVIDIA card's compute capability, such as 8.6, if the engine tells. */
  capability: number | null;
  /** A WebGPU adapter's features. */
  f16?: boolean;
  subgroups?: boolean;
}

/** For estimates made before anything is compiled. */
export interface MemoryEstimate {
  /** The most that the engine can address. */
  limit: number;
  /** Of the device's memory, the share that a run plans to stay within. */
  share: number;
  /** Whether cores that have no lane of their own can help one. */
  threaded: boolean;
  /** Where this is set, any device takes one micro-batch at a time, with at most so many bytes of activations. */
  activationLimit?: number;
  /** Whatever the batch. */
  fixedBytes(weightBytes: number, lanes: number): number;
  /** What a token keeps for the backward pass. */
  tokenBytes(network: Network, length: number, method?: Method): number;
}

export interface LoadOptions {
  /** Where compiled programs are looked for, and kept. */
  programFolders?: string[];
  /** Called before the first program that is not there is compiled. */
  onCompile?: () => void;
  /** Whether a small model should get the kernels of a large one. */
  isSelfCheck?: boolean;
}

export interface EngineEntry {
  /** Why it cannot compute on such a device, on any machine. Null if it may. */
  obstacle(device: Device): string | null;
  /** The runtime that it needs there, if any. */
  runtime(device: Device): RuntimeVariant | null;
  /** The user's own plugin, which takes the runtime's place on this machine. */
  plugin?(device: Device, request: EngineRequest): string | undefined;
  /** For the process that computes. */
  environment(choice: EngineChoice, layout: Pick<Layout, 'lanes' | 'threads'>): Record<string, string>;
  memory(device: Device): MemoryEstimate;
  /** The method that was asked for, and then those to fall back on, in order. `card` is null on a bare CPU. */
  methods(wanted: MethodRequest, network: Network, card: Omit<DeviceInfo, 'detail'> | null): Method[];
  /** Advice on the settings that will do nothing there. */
  idleSettings(wanted: MethodRequest, device: Device): string[];
  /** Opens the device, or fails with the reason. Like `load`, it needs a process started as `engineProcess` says. */
  probe(choice: EngineChoice): Promise<DeviceInfo>;
  /** Without a method, it takes the one for sampling and evaluation. */
  load(choice: EngineChoice, method: Method | undefined, options: LoadOptions): Promise<Engine>;
}

/** Floats, counted from the layers, where each primitive's result is kept. */
export const activationFloatsPerToken = (
  { config: { nEmbd, nHead, nLayer, vocabSize }, blockActivations }: Network,
  length: number,
): number => nLayer * (2 * blockActivations - 4 * nEmbd + 3 * nHead * length) + 4 * vocabSize;
