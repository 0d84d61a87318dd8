/** The primitives on TensorFlow.js's WebGPU backend. None reads anything back. */
import type { WebGPUBackend, WebGPUProgram } from '@tensorflow/tfjs-backend-webgpu';
import * as tf from '@tensorflow/tfjs-core';
import type { Mask } from '../../core/nn/kernels.ts';
import type { Ops } from '../../core/nn/ops.ts';
import { dropoutLayout, PHILOX, STREAM } from '../../core/nn/random.ts';

type Tensor = tf.Tensor;

const WORKGROUP = 64;

/** A thread draws one block of Philox, and writes its eight elements. */
const MASK_SHADER = `
  fn highWord(a: u32, b: u32) -> u32 {
    let middle = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let carry = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
    return (a >> 16u) * (b >> 16u) + (middle >> 16u) + (carry >> 16u);
  }

  fn main(block: i32) {
    let within = 8 * (block % uniforms.blocks);
    let start = block / uniforms.blocks * uniforms.elements + within;
    if (start >= uniforms.size) { return; }
    var key = vec2u(u32(noise[0]), ${STREAM.dropout}u);
    var words = vec4u(u32(noise[2] * uniforms.blocks + block), 0u, u32(uniforms.site), u32(noise[1]));
    let by = vec2u(${PHILOX.multipliers.join(', ')});
    for (var i = 0; i < ${PHILOX.rounds}; i++) {
      words = vec4u(highWord(by.y, words.z) ^ words.y ^ key.x, by.y * words.z,
                    highWord(by.x, words.x) ^ words.w ^ key.y, by.x * words.x);
      key += vec2u(${PHILOX.keySteps.join(', ')});
    }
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

export const tfjsOps: Ops<Tensor> = {
  scalar: (value) => tf.scalar(value),
  vector: (values) => tf.tensor1d(values),
  toFloat: (x) => tf.cast(x, 'float32'),
  add: tf.add,
  sub: tf.sub,
  mul: tf.mul,
  div: tf.div,
  minimum: tf.minimum,
  square: tf.square,
  sqrt: tf.sqrt,
  rsqrt: tf.rsqrt,
  exp: tf.exp,
  erf: tf.erf,
  sigmoid: tf.sigmoid,
  cos: tf.cos,
  sin: tf.sin,
  matMul,
  batchMatMul: matMul,
  sumRows: (x) => tf.sum(x, 0),
  sumLast: (x) => tf.sum(x, -1, true),
  meanLast: (x) => tf.mean(x, -1, true),
  softmax: tf.softmax,
  logSoftmax: tf.logSoftmax,
  reshape: tf.reshape,
  transpose: tf.transpose,
  split: tf.split,
  concat: tf.concat,
  gather: tf.gather,
  scatterAdd: (rows, ids, count) =>
    tf.tidy(() => tf.scatterND(tf.reshape(ids, [-1, 1]), rows, [count, rows.shape[1] as number])),
  oneHot: (ids, depth) => tf.oneHot(ids, depth, 1, 0, 'float32'),
  dropoutMask,
};
