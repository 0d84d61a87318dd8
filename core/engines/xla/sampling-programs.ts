/** The programs that read more tokens of a sequence that is being sampled. */
import type { KeyValueCache } from '../../nn/layers.ts';
import type { Network } from '../../nn/network.ts';
import { nextLogits } from '../../nn/passes.ts';
import { cacheName, cacheTensors, prefillLength } from '../interface/fixed-cache.ts';
import { causalMask } from './batch-programs.ts';
import { stableHloOps } from './ops.ts';
import { writeProgram, type Feed, type Program } from './program.ts';
import type { Value } from './stablehlo.ts';

/** As `SamplingPrograms` describes them. */
export function samplingProgram(name: 'prefill' | 'decode', network: Network): Program {
  const count = name === 'decode' ? 1 : prefillLength(network);
  const feeds = [count, 2].map((length): Feed => ({ type: 'i32', shape: [length] }));
  const signature = { updated: cacheTensors(network), reads: network.parameters, feeds };
  return writeProgram(name, signature, (module, state, [tokens, places]) => {
    // Reading the weights takes the time, so fp32 costs nothing, and the text is the one that a CPU would write.
    const ops = stableHloOps(module, { precision: 'fp32', deterministic: true, exact: true });
    const [start, last] = module.unpack(places);
    const positions = module.elementwise(
      'add',
      module.iota('i32', [count], 0),
      module.broadcast(start, [count]),
    );
    const updated: Record<string, Value> = {};
    const stored = (key: string, fresh: Value) =>
      (updated[key] = module.dynamicUpdate(state[key], 2, start, fresh));
    const cache: KeyValueCache<Value> = (layer, { keys, values }) => ({
      keys: stored(cacheName('keys', layer), keys),
      values: stored(cacheName('values', layer), values),
    });
    const mask = causalMask(module, positions, network.config.blockSize);
    const inputs = { tokens, positions, mask, last: module.reshape(last, [1]) };
    return { updated, results: [nextLogits({ ops, network, weights: state }, inputs, cache)] };
  });
}
