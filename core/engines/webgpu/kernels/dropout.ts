/**
 * Dropout masks, bit for bit as `dropoutLayout` describes them. Each is drawn once and kept as a bit for each element,
 * since WGSL has no wide product and Philox is slow without one.
 */
import type { Mask } from '../../../nn/kernels.ts';
import { dropoutLayout, PHILOX, STREAM } from '../../../nn/random.ts';
import type { Graph, Tensor } from '../compiler/graph.ts';
import { float } from '../compiler/wgsl.ts';

const THREADS = 64;
/** Operations of one block of Philox, roughly. */
const BLOCK_COST = 400;

export const PHILOX_CODE = `fn highWord(a: u32, b: u32) -> u32 {
    let cross = (a >> 16) * (b & 0xffff) + (((a & 0xffff) * (b & 0xffff)) >> 16);
    let other = (a & 0xffff) * (b >> 16) + (cross & 0xffff);
    return (a >> 16) * (b >> 16) + (cross >> 16) + (other >> 16);
  }
  fn philox(firstKey: vec2u, counter: vec4u) -> vec4u {
    let multipliers = vec2u(${PHILOX.multipliers.join(', ')});
    var key = firstKey;
    var x = counter;
    for (var turn = 0; turn < ${PHILOX.rounds}; turn++) {
      let low = multipliers * x.xz;
      x = vec4u(highWord(multipliers.y, x.z) ^ x.y ^ key.x, low.y, highWord(multipliers.x, x.x) ^ x.w ^ key.y, low.x);
      key += vec2u(${PHILOX.keySteps.join(', ')});
    }
    return x;
  }`;

export interface KeptBits {
  /** [sequences, words], with a bit set for each element that is kept. */
  bits: Tensor;
  words: number;
  /** Of the elements that are kept, as WGSL. */
  scale: string;
}

export function keptBits(
  graph: Graph,
  { noise, site, rate, sequences, elementsPerSequence }: Mask<Tensor>,
): KeptBits {
  const { blocksPerSequence, threshold, scale } = dropoutLayout(elementsPerSequence, rate);
  const words = Math.ceil(blocksPerSequence / 4);
  const { bits } = graph.kernel({
    name: 'dropout',
    reads: { noise },
    writes: { bits: { shape: [sequences, words], type: 'u32' } },
    groups: Math.ceil((sequences * words) / THREADS),
    threads: THREADS,
    operations: BLOCK_COST * sequences * blocksPerSequence,
    number: site,
    isEarly: true,
    declarations: PHILOX_CODE,
    code: `let i = group * ${THREADS} + thread;
      if (i >= ${sequences * words}) { return; }
      let first = (u32(noise(2)) + i / ${words}) * ${blocksPerSequence} + i % ${words} * 4;
      var word = 0u;
      for (var block = 0u; block < 4; block++) {
        let random = vec4i(philox(vec2u(u32(noise(0)), ${STREAM.dropout}), vec4u(first + block, 0, given.y, u32(noise(1)))));
        let least = vec4i(${threshold});
        let even = vec4u(((random << vec4u(16)) >> vec4u(16)) >= least);
        let odd = vec4u((random >> vec4u(16)) >= least);
        word |= dot(even + 2 * odd, vec4u(1, 4, 16, 64)) << (8 * block);
      }
      set_bits(i, word);`,
  });
  return { bits, words, scale: float(scale) };
}

export function dropoutMask(graph: Graph, mask: Mask<Tensor>, shape: number[]): Tensor {
  const { bits, words, scale } = keptBits(graph, mask);
  const count = mask.elementsPerSequence;
  return graph.formula(shape, (i, read) => {
    const bit = count === 32 * words ? i : `(${i} / ${count} * ${32 * words} + ${i} % ${count})`;
    return `f32((${read(bits, `${bit} / 32`)} >> (${bit} % 32)) & 1) * ${scale}`;
  });
}
