/** The fused kernels as nodes of a graph. `resources/kernels/addon.cc` has the other half of each one's order of arguments. */
import type { AttentionShape, Kernels, Mask } from '../../nn/kernels.ts';
import type { Ops } from '../../nn/ops.ts';
import { dropoutLayout, STREAM } from '../../nn/random.ts';
import { attribute, FLOAT, type DataType, type Scope, type GraphTensor } from './graph.ts';
import { graphOps } from './graph-ops.ts';

interface Arguments {
  /** Those that are absent are left out. */
  inputs: (GraphTensor | undefined)[];
  ints?: number[];
  floats?: number[];
  mask?: Mask<GraphTensor>;
}

/** Adds the op `Anneal${name}`, and returns its `outputs` outputs. */
function fusedNode(
  scope: Scope,
  threads: number,
  name: string,
  outputs: number,
  given: Arguments,
): GraphTensor[] {
  const { mask } = given;
  const inputs = [...given.inputs, mask?.noise].filter((tensor) => tensor !== undefined);
  const [ints, floats] = [[...(given.ints ?? [])], [...(given.floats ?? [])]];
  if (mask) {
    const { blocksPerSequence, threshold, scale } = dropoutLayout(mask.elementsPerSequence, mask.rate);
    ints.push(STREAM.dropout, mask.site, blocksPerSequence, threshold);
    floats.push(scale);
  }
  const attributes = {
    Tin: attribute.types(inputs),
    N: attribute.int(outputs),
    threads: attribute.int(threads),
    ints: attribute.ints(ints),
    floats: attribute.floats(floats),
  };
  return scope.multiple(`Anneal${name}`, inputs, attributes, Array<DataType>(outputs).fill(FLOAT));
}

export function fusedOps(scope: Scope, threads: number): Ops<GraphTensor> {
  const one = (name: string, given: Arguments) => fusedNode(scope, threads, name, 1, given)[0];
  const two = (name: string, given: Arguments) =>
    fusedNode(scope, threads, name, 2, given) as [GraphTensor, GraphTensor];
  const attending = (
    { sequences, heads, scale, mask }: AttentionShape<GraphTensor>,
    ...inputs: GraphTensor[]
  ) => ({
    inputs,
    ints: [sequences, heads],
    floats: [scale],
    mask,
  });

  const primitives = graphOps(scope);

  const kernels: Partial<Kernels<GraphTensor>> = {
    addProduct: (a, b, sum) => one('MatMul', { inputs: [a, b, sum], ints: [1, 0] }),
    addRows: (rows, ids, count, sum) => one('ScatterAdd', { inputs: [rows, ids, sum], ints: [count] }),
    layerNorm(x, gain, epsilon) {
      const [value, moments] = two('LayerNorm', { inputs: [x, gain], floats: [epsilon] });
      return {
        value,
        backward: (dy, earlier) => two('LayerNormBackward', { inputs: [x, gain, moments, dy, earlier] }),
      };
    },
    gelu(x, tanh) {
      const [value, slopes] = two('Gelu', { inputs: [x], ints: [Number(tanh)] });
      return { value, backward: (dy) => primitives.mul(dy, slopes) };
    },
    dropout: (x, mask, residual) => one('Dropout', { inputs: [x, residual], ints: [mask.sequences], mask }),
    attention(qkv, shape, training) {
      const [value, saved] = fusedNode(scope, threads, 'Attention', training ? 2 : 1, attending(shape, qkv));
      return {
        value,
        backward: (dOutput) => one('AttentionBackward', attending(shape, qkv, value, saved, dOutput)),
      };
    },
    crossEntropy(logits, targets, share) {
      const [value, dLogits] = two('CrossEntropy', { inputs: [logits, targets], floats: [share] });
      return { value, backward: () => dLogits };
    },
    // A variable's read shares its memory, which the kernel writes to.
    adamW: (parameters, { keep, stepSize, epsilon, beta2 }, { beta1, maxNorm, normGuard }) =>
      one('AdamW', {
        inputs: [
          keep,
          stepSize,
          epsilon,
          beta2,
          ...parameters.flatMap(({ weight, m, v, gradients }) => [weight, m, v, ...gradients]),
        ],
        ints: parameters.map(({ decays }) => Number(decays)),
        floats: [beta1, maxNorm, normGuard],
      }),
  };
  return {
    ...primitives,
    kernels,
    matMul: (a, b, transpose) =>
      one('MatMul', { inputs: [a, b], ints: [Number(transpose === 'a'), Number(transpose === 'b')] }),
  };
}
