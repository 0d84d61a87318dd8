/** The primitives on TensorFlow.js's WebGPU backend. None reads anything back. */
import type { WebGPUBackend, WebGPUProgram } from '@tensorflow/tfjs-backend-webgpu';
import * as tf from '@tensorflow/tfjs-core';
import { eagerOps } from '../../core/engines/wasm/eager-ops.ts';
import { PHILOX_CODE } from '../../core/engines/webgpu/kernels/dropout.ts';
import type { Mask } from '../../core/nn/kernels.ts';
import type { Ops } from '../../core/nn/ops.ts';
import { dropoutLayout, STREAM } from '../../core/nn/random.ts';

type Tensor = tf.Tensor;

const WORKGROUP = 64;

/** A thread draws one block of Philox, and writes its eight elements. */
const MASK_SHADER = `
  ${PHILOX_CODE}

  fn main(block: i32) {
    let within = 8 * (block % uniforms.blocks);
    let start = block / uniforms.blocks * uniforms.elements + within;
    if (start >= uniforms.size) { return; }
    let counter = vec4u(u32(noise[2] * uniforms.blocks + block), 0u, u32(uniforms.site), u32(noise[1]));
    let words = philox(vec2u(u32(noise[0]), ${STREAM.dropout}u), counter);
    for (var i = 0; i < min(8, uniforms.elements - within); i++) {
      let bits = extractBits(bitcast<i32>(words[i / 2]), u32(16 * (i % 2)), 16u);
      result[start + i] = select(0.0, uniforms.scale, bits >= uniforms.threshold);
    }
  }`;

/**
 * `tf.dropout` draws its masks in JavaScript, which would take longer than the rest of a step on a GPU. So the baseline
 * is given a custom kernel, which also draws the masks of Anneal's engines.
 */
function dropoutMask(mask: Mask<Tensor>, shape: number[]): Tensor {
  const { noise, site, sequences, rate, elementsPerSequence } = mask;
  const { blocksPerSequence, threshold, scale } = dropoutLayout(elementsPerSequence, rate);
  const program: WebGPUProgram = {
    shaderKey: 'dropoutMask',
    variableNames: ['noise'],
    uniforms: 'blocks : i32, elements : i32, site : i32, threshold : i32, scale : f32,',
    size: true,
    outputShape: [sequences * elementsPerSequence],
    workgroupSize: [WORKGROUP, 1, 1],
    dispatchLayout: { x: [0] },
    dispatch: [Math.ceil((sequences * blocksPerSequence) / WORKGROUP), 1, 1],
    getUserCode: () => MASK_SHADER,
  };
  const integers = [blocksPerSequence, elementsPerSequence, site, threshold];
  const output = (tf.backend() as WebGPUBackend).runWebGPUProgram(program, [noise], 'float32', [
    ...integers.map((value) => ({ type: 'int32', data: [value] })),
    { type: 'float32', data: [scale] },
  ]);
  return tf.engine().makeTensorFromTensorInfo({ ...output, shape });
}

const matMul = (a: Tensor, b: Tensor, transpose?: 'a' | 'b'): Tensor =>
  tf.matMul(a, b, transpose === 'a', transpose === 'b');

/** The portable engine's, but for those that work around its backend. */
export const tfjsOps: Ops<Tensor> = {
  ...eagerOps,
  cos: tf.cos,
  sin: tf.sin,
  matMul,
  batchMatMul: matMul,
  split: tf.split,
  scatterAdd: (rows, ids, count) =>
    tf.tidy(() => tf.scatterND(tf.reshape(ids, [-1, 1]), rows, [count, rows.shape[1] as number])),
  oneHot: (ids, depth) => tf.oneHot(ids, depth, 1, 0, 'float32'),
  dropoutMask,
};
