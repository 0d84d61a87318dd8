/** The fused kernels as nodes of a graph. `resources/kernels/addon.cc` has the other half of each one's order of arguments. */
import type { Kernels, Mask } from '../../nn/kernels.ts';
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
  const norm =
    (name: string): Kernels<GraphTensor>['layerNorm'] =>
    (x, gain, epsilon) => {
      const [value, moments] = two(name, { inputs: [x, gain], floats: [epsilon] });
      return {
        value,
        backward: (dy, earlier) => two(`${name}Backward`, { inputs: [x, gain, moments, dy, earlier] }),
      };
    };
  const product = (a: GraphTensor, b: GraphTensor, transpose?: 'a' | 'b', sum?: GraphTensor) =>
    one('MatMul', { inputs: [a, b, sum], ints: [Number(transpose === 'a'), Number(transpose === 'b')] });

  const primitives = graphOps(scope);

  const kernels: Partial<Kernels<GraphTensor>> = {
    addProduct: (a, b, sum) => product(a, b, 'a', sum),
    addRows: (rows, ids, count, sum) => one('ScatterAdd', { inputs: [rows, ids, sum], ints: [count] }),
    project: (x, weights) => ({
      values: weights.map((weight) => product(x, weight, 'b')),
      backward: (grads, sums) => [
        grads
          .slice(1)
          .reduce(
            (dx, grad, i) => product(grad, weights[i + 1], undefined, dx),
            product(grads[0], weights[0]),
          ),
        ...grads.map((grad, i) => product(grad, x, 'a', sums[i])),
      ],
    }),
    layerNorm: norm('LayerNorm'),
    rmsNorm: norm('RmsNorm'),
    rotate: (x, { cos, sin }, direction) => one('Rotate', { inputs: [x, cos, sin], floats: [direction] }),
    swiGlu: (gate, up) => ({
      value: one('SwiGlu', { inputs: [gate, up] }),
      backward: (dy) => two('SwiGluBackward', { inputs: [gate, up, dy] }),
    }),
    gelu(x, tanh) {
      const [value, slopes] = two('Gelu', { inputs: [x], ints: [Number(tanh)] });
      return { value, backward: (dy) => primitives.mul(dy, slopes) };
    },
    dropout: (x, mask, residual) => one('Dropout', { inputs: [x, residual], ints: [mask.sequences], mask }),
    attention(qkv, { sequences, heads, scale, mask }, training) {
      const name = qkv.length === 1 ? 'Attention' : 'GroupedAttention';
      const shape = { ints: [sequences, heads], floats: [scale], mask };
      const [value, saved] = fusedNode(scope, threads, name, training ? 2 : 1, { ...shape, inputs: qkv });
      return {
        value,
        backward: (dOutput) =>
          fusedNode(scope, threads, `${name}Backward`, qkv.length, {
            ...shape,
            inputs: [...qkv, value, saved, dOutput],
          }),
      };
    },
    crossEntropy(logits, targets, share) {
      const [value, dLogits] = two('CrossEntropy', { inputs: [logits, targets], floats: [share] });
      return { value, backward: () => dLogits };
    },
    // A variable's read shares its memory, which the kernel writes to.
    update: (parameters, { clipping, adamW, muon }) =>
      one('Update', {
        inputs: [
          ...[
            adamW.keep,
            adamW.stepSize,
            adamW.epsilon,
            adamW.beta2,
            clipping.gradientScale,
            muon?.rate,
            muon?.momentum,
          ],
          ...parameters.flatMap((each) => [
            each.weight,
            ...('momentum' in each ? [each.momentum] : [each.m, each.v]),
            ...each.gradients,
          ]),
        ],
        ints: [
          ...[parameters[0].gradients.length, muon?.iterations ?? 0],
          ...parameters.flatMap((each) => [Number(each.decays), 'parts' in each ? each.parts : 0]),
        ],
        floats: [
          ...[adamW.beta1, clipping.maxNorm, clipping.normGuard],
          ...(muon ? [muon.normGuard, ...muon.coefficients] : []),
        ],
      }),
  };
  return { ...primitives, kernels, matMul: product };
}
