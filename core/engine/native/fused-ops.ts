/** The fused kernels as nodes of a graph. `resources/kernels/addon.cc` has the other half of each one's order of arguments. */
import type { AttentionShape, Kernels, Mask } from '../../model/kernels.ts';
import type { Ops } from '../../model/ops.ts';
import { dropoutLayout, STREAM } from '../../model/random.ts';
import { graphOps } from './graph-ops.ts';
import { attribute, FLOAT, type DataType, type Scope, type Wire } from './graph.ts';

interface Arguments {
  /** Those that are absent are left out. */
  inputs: (Wire | undefined)[];
  ints?: number[];
  floats?: number[];
  mask?: Mask<Wire>;
}

/** Adds the op `Anneal${name}`, and returns its `outputs` outputs. */
export function fusedNode(
  scope: Scope,
  threads: number,
  name: string,
  outputs: number,
  given: Arguments,
): Wire[] {
  const { mask } = given;
  const inputs = [...given.inputs, mask?.noise].filter((wire) => wire !== undefined);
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

export function fusedOps(scope: Scope, threads: number): Ops<Wire> {
  const one = (name: string, given: Arguments) => fusedNode(scope, threads, name, 1, given)[0];
  const two = (name: string, given: Arguments) => fusedNode(scope, threads, name, 2, given) as [Wire, Wire];
  const attending = ({ sequences, heads, scale, mask }: AttentionShape<Wire>, ...inputs: Wire[]) => ({
    inputs,
    ints: [sequences, heads],
    floats: [scale],
    mask,
  });

  const kernels: Kernels<Wire> = {
    addProduct: (a, b, sum) => one('MatMul', { inputs: [a, b, sum], ints: [1, 0] }),
    addRows: (rows, ids, count, sum) => one('ScatterAdd', { inputs: [rows, ids, sum], ints: [count] }),
    layerNorm: (x, gain, epsilon) => two('LayerNorm', { inputs: [x, gain], floats: [epsilon] }),
    layerNormBackward: (...inputs) => two('LayerNormBackward', { inputs }),
    gelu: (x, tanh) => two('Gelu', { inputs: [x], ints: [Number(tanh)] }),
    dropout: (x, mask, residual) => one('Dropout', { inputs: [x, residual], ints: [mask.sequences], mask }),
    attention: (qkv, shape, training) =>
      training ? two('Attention', attending(shape, qkv)) : [one('Attention', attending(shape, qkv))],
    attentionBackward: (qkv, output, saved, dOutput, shape) =>
      one('AttentionBackward', attending(shape, qkv, output, saved, dOutput)),
    crossEntropy: (logits, targets, share) =>
      two('CrossEntropy', { inputs: [logits, targets], floats: [share] }),
  };
  return {
    ...graphOps(scope),
    kernels,
    matMul: (a, b, transpose) =>
      one('MatMul', { inputs: [a, b], ints: [Number(transpose === 'a'), Number(transpose === 'b')] }),
  };
}
