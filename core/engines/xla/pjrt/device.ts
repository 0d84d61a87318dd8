/** One device of a plugin: its client, the memory that this may take, and its compiler behind the cache. */
import fs from 'node:fs';
import { sha256 } from '../../../system/files.ts';
import { cpuModel } from '../../../system/processes.ts';
import type { LoadOptions } from '../../interface/entry.ts';
import type { Method } from '../../interface/method.ts';
import { PjrtError, type Handle, type Options } from './api.ts';
import type { Client, Compiled } from './client.ts';
import type { CompilerFlags } from './compile-options.ts';
import { openClient } from './plugin.ts';
import { ProgramCache } from './program-cache.ts';

/** Left to itself, a GPU's client takes three quarters of the card at once, and never more. */
export const NO_PREALLOCATION: Options = { preallocate: false, memory_fraction: 1 };

/**
 * For the same bits every time, XLA uses no atomic sums of floats and times no candidate kernels. Triton's products are
 * fast only when they are timed, so cuBLAS computes them all, by its own heuristics, as it does for PyTorch.
 */
export function compilerFlags(platform: string, { deterministic }: Method): CompilerFlags {
  if (platform === 'cpu' || !deterministic) return {};
  return { xla_gpu_exclude_nondeterministic_ops: true, xla_gpu_enable_triton_gemm: false };
}

export class Device {
  /** Null for the CPU. */
  readonly card: string | null;
  client: Client;
  /** Whether there is room to copy the state on the device, so that steps go on while it is read. */
  hasRoomForCopy = false;

  private readonly plugin: string;
  private readonly flags: CompilerFlags;
  private readonly identity: string;
  private readonly cache: ProgramCache;
  private readonly onCompile: () => void;
  private readonly compiled = new Map<string, Promise<Compiled>>();

  constructor(
    plugin: string,
    card: string | null,
    method: Method,
    { programFolders = [], onCompile }: LoadOptions,
  ) {
    this.plugin = plugin;
    this.card = card;
    this.client = openClient(plugin, card, NO_PREALLOCATION);
    this.cache = new ProgramCache(programFolders);
    this.onCompile = onCompile ?? (() => {});
    const { platform, platformVersion, kind } = this.client;
    const { size, mtimeMs } = fs.statSync(plugin);
    this.flags = compilerFlags(platform, method);
    this.identity = JSON.stringify([
      size,
      mtimeMs,
      platformVersion,
      card ? kind : cpuModel(),
      this.flags,
      process.env.XLA_FLAGS,
    ]);
  }

  private keyOf(text: string): string {
    return sha256([this.identity, text]).slice(0, 32);
  }

  private async compileAnew(key: string, text: string): Promise<Compiled> {
    this.onCompile();
    const compiled = await this.client.compile(text, this.flags);
    this.cache.write(key, compiled);
    return compiled;
  }

  compile(text: string): Promise<Compiled> {
    const key = this.keyOf(text);
    if (!this.compiled.has(key)) {
      const cached = this.cache.read(key);
      this.compiled.set(key, cached ? Promise.resolve(cached) : this.compileAnew(key, text));
    }
    return this.compiled.get(key) as Promise<Compiled>;
  }

  /** A program runs as it is loaded from its saved form, so a first attempt and a resume run the very same thing. */
  async load(text: string): Promise<Handle> {
    const compiled = await this.compile(text);
    try {
      return await this.client.load(compiled);
    } catch (error) {
      if (!(error instanceof PjrtError) || error.exhausted) throw error;
      // The libraries under the plugin may have changed since.
      return this.client.load(await this.compileAnew(this.keyOf(text), text));
    }
  }

  /** Takes that much of the device in one piece, and no more. Nothing may be loaded or uploaded yet. */
  reserve(bytes: number): void {
    const whole = this.client.memoryLimit();
    if (whole === null) return;
    this.client.close();
    this.client = openClient(this.plugin, this.card, {
      preallocate: true,
      memory_fraction: Math.min(1, bytes / whole),
    });
  }
}
