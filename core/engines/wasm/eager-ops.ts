/** The primitives on TensorFlow.js's WASM backend, computed at once. */
import type { BackendWasm } from '@tensorflow/tfjs-backend-wasm';
import * as tf from '@tensorflow/tfjs-core';
import type { Mask } from '../../nn/kernels.ts';
import type { Ops } from '../../nn/ops.ts';
import { dropoutLayout, philox, STREAM } from '../../nn/random.ts';

type Tensor = tf.Tensor;

export const ints = (values: ArrayLike<number>): Tensor => tf.tensor1d(Int32Array.from(values), 'int32');
/** A copy, outside the backend's memory. */
export const floatsOf = (tensor: Tensor): Float32Array => tensor.dataSync<'float32'>();

/** The backend's own copies the whole tensor for each part. */
function split(x: Tensor, parts: number, axis: number): Tensor[] {
  const backend = tf.backend() as BackendWasm;
  const shape = x.shape.with(axis, x.shape[axis] / parts);
  const stretch = tf.util.sizeFromShape(shape.slice(axis));
  return Array.from({ length: parts }, (_, part) => {
    const output = backend.makeOutput(shape, 'float32');
    const [from, to] = [x, output].map((each) => backend.typedArrayFromHeap(each));
    for (let at = 0, start = part * stretch; at < to.length; at += stretch, start += parts * stretch)
      to.set(from.subarray(start, start + stretch), at);
    return tf.engine().makeTensorFromTensorInfo(output);
  });
}

/** Only a plain product of two matrices takes the backend's fast path: no batch, and no transpose flag. */
function matMul(a: Tensor, b: Tensor, transpose?: 'a' | 'b'): Tensor {
  return tf.tidy(() =>
    tf.matMul(transpose === 'a' ? tf.transpose(a) : a, transpose === 'b' ? tf.transpose(b) : b),
  );
}

function batchMatMul(a: Tensor, b: Tensor, transpose?: 'a' | 'b'): Tensor {
  return tf.tidy(() => {
    const [sequences, heads] = a.shape;
    const matrices = (x: Tensor) => split(tf.reshape(x, [-1, x.shape[3] as number]), sequences * heads, 0);
    const right = matrices(b);
    const products = matrices(a).map((left, i) => matMul(left, right[i], transpose));
    return tf.reshape(tf.concat(products), [sequences, heads, ...products[0].shape]);
  });
}

/** The backend has no kernel for this. */
function scatterAdd(rows: Tensor, ids: Tensor, count: number): Tensor {
  const width = rows.shape[1] as number;
  const values = rows.dataSync();
  const table = new Float32Array(count * width);
  ids.dataSync().forEach((id, row) => {
    for (let column = 0; column < width; column++) table[id * width + column] += values[row * width + column];
  });
  return tf.tensor(table, [count, width]);
}

function dropoutMask({ noise, site, sequences, rate }: Mask<Tensor>, shape: number[]): Tensor {
  const [seed, step, first] = noise.dataSync();
  const mask = new Float32Array(tf.util.sizeFromShape(shape));
  const elements = mask.length / sequences;
  const { blocksPerSequence, threshold, scale } = dropoutLayout(elements, rate);
  const words = new Uint32Array(sequences * blocksPerSequence * 4);
  philox([seed, STREAM.dropout], [first * blocksPerSequence, 0, site, step], words);
  for (let sequence = 0; sequence < sequences; sequence++) {
    const bits = new Int16Array(words.buffer, sequence * blocksPerSequence * 16, elements);
    for (let i = 0; i < elements; i++) if (bits[i] >= threshold) mask[sequence * elements + i] = scale;
  }
  return tf.tensor(mask, shape);
}

/** The backend's own sine and cosine lose digits of a large angle. */
const inDoubles = (compute: (x: number) => number) => (x: Tensor) =>
  tf.tensor(floatsOf(x).map(compute), x.shape);

export const eagerOps: Ops<Tensor> = {
  scoped: (work) => tf.tidy(work),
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
  cos: inDoubles(Math.cos),
  sin: inDoubles(Math.sin),
  matMul,
  batchMatMul,
  sumRows: (x) => tf.sum(x, 0),
  sumLast: (x) => tf.sum(x, -1, true),
  meanLast: (x) => tf.mean(x, -1, true),
  softmax: (x) => tf.softmax(x),
  logSoftmax: (x) => tf.logSoftmax(x),
  reshape: tf.reshape,
  transpose: (x, order) => tf.transpose(x, order),
  split,
  concat: tf.concat,
  gather: (table, ids) => tf.gather(table, ids),
  scatterAdd,
  oneHot(ids, depth) {
    const rows = new Float32Array(ids.size * depth);
    ids.dataSync().forEach((id, row) => id < 0 || (rows[row * depth + id] = 1));
    return tf.tensor(rows, [ids.size, depth]);
  },
  dropoutMask,
};
