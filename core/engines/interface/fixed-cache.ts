/** Sampling with fixed shapes: the key-value cache has room for the whole context, and a mask hides what is unused. */
import { range } from 'd3-array';
import { sizeOf, type Network, type TensorShape } from '../../nn/network.ts';
import type { Sequence } from './engine.ts';

/** How many tokens `prefill` reads at once. */
export const prefillLength = ({ config }: Network): number => Math.min(64, Math.ceil(config.blockSize / 4));

export const cacheName = (kind: 'keys' | 'values', layer: number): string => `cache.${layer}.${kind}`;

export function cacheTensors({ cache: { layers, heads, headWidth }, config }: Network): TensorShape[] {
  const shape = [1, heads, config.blockSize, headWidth];
  return range(layers).flatMap((layer) =>
    (['keys', 'values'] as const).map((kind) => ({
      name: cacheName(kind, layer),
      shape,
      size: sizeOf(shape),
    })),
  );
}

export interface SamplingPrograms {
  /** Sets the cache to zeros. */
  clear(): Promise<unknown>;
  /**
   * `prefill` reads many tokens, and `decode` one. The feeds are the tokens, and [the first one's position, the row whose
   * logits are wanted]. Tokens after that row are padding: what they leave in the cache is overwritten before anything
   * looks at it.
   */
  run(name: 'prefill' | 'decode', feeds: Int32Array[]): Promise<Float32Array>;
}

export function fixedCacheSequence(network: Network, programs: SamplingPrograms): Sequence {
  const most = prefillLength(network);
  let seen = 0;
  return {
    async extend(tokens) {
      if (seen + tokens.length > network.config.blockSize)
        throw new RangeError('The sequence is longer than the context.');
      // The mask hides an earlier sequence's keys, but not a NaN among them.
      const cleared = seen === 0 ? programs.clear() : undefined;
      const runs: Promise<Float32Array>[] = [];
      for (let at = 0; at < tokens.length;) {
        // With its padding, a prefill must fit into the cache.
        const many = tokens.length - at > 1 && seen + most <= network.config.blockSize;
        const part = tokens.slice(at, at + (many ? most : 1));
        const padded = Int32Array.from({ length: many ? most : 1 }, (_, index) => part[index] ?? 0);
        runs.push(programs.run(many ? 'prefill' : 'decode', [padded, Int32Array.of(seen, part.length - 1)]));
        at += part.length;
        seen += part.length;
      }
      const [results] = await Promise.all([Promise.all(runs), cleared]);
      return results[results.length - 1];
    },
    dispose() {},
  };
}
