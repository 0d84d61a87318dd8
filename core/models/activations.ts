/**
 * The activation functions of transformers, under its names. The two forms of GELU are layers that engines fuse. The
 * others are composed here of primitives, and their derivatives follow by the chain rule.
 */
import type { Layers } from '../nn/layers.ts';
import type { Ops } from '../nn/ops.ts';
import type { Traced } from '../nn/tape.ts';

/** A function of the input, elementwise, and its derivative. Only training asks for that. */
interface Curve<T> {
  value: T;
  slope: () => T;
}

function composedActivations<T>(ops: Ops<T>) {
  type F = Curve<T>;
  const scaled = (x: T, factor: number, offset = 0) =>
    ops.add(ops.mul(x, ops.scalar(factor)), ops.scalar(offset));
  const chain = (inner: F, value: T, slope: (value: T) => T): F => ({
    value,
    slope: () => ops.mul(slope(value), inner.slope()),
  });
  const affine = (x: F, factor: number, offset = 0) =>
    chain(x, scaled(x.value, factor, offset), () => ops.scalar(factor));
  const plus = (a: F, b: F): F => ({
    value: ops.add(a.value, b.value),
    slope: () => ops.add(a.slope(), b.slope()),
  });
  const times = (a: F, b: F): F => ({
    value: ops.mul(a.value, b.value),
    slope: () => ops.add(ops.mul(a.slope(), b.value), ops.mul(a.value, b.slope())),
  });
  const square = (x: F) => times(x, x);
  const inverse = (x: F) => chain(x, ops.div(ops.scalar(1), x.value), (y) => scaled(ops.square(y), -1));
  const sigmoid = (x: F) => chain(x, ops.sigmoid(x.value), (y) => ops.mul(y, scaled(y, -1, 1)));
  const normalCdf = (x: F) =>
    chain(x, scaled(ops.erf(scaled(x.value, Math.SQRT1_2)), 0.5, 0.5), () =>
      scaled(ops.exp(scaled(ops.square(x.value), -0.5)), 1 / Math.sqrt(2 * Math.PI)),
    );
  // There is no comparison among the primitives: any gap below the limit is magnified, and capped at 1.
  const atMost = (x: F, limit: number) =>
    chain(x, ops.minimum(x.value, ops.scalar(limit)), (y) =>
      ops.minimum(scaled(scaled(y, -1, limit), 1e30), ops.scalar(1)),
    );
  const relu = (x: F) => affine(atMost(affine(x, -1), 0), -1);
  const relu6 = (x: F) => atMost(relu(x), 6);
  const silu = (x: F) => times(x, sigmoid(x));
  return {
    ...{ relu, relu6, silu, swish: silu, sigmoid },
    linear: (x: F) => x,
    relu2: (x: F) => square(relu(x)),
    leaky_relu: (x: F) => plus(affine(relu(x), 0.99), affine(x, 0.01)),
    tanh: (x: F) => affine(sigmoid(affine(x, 2)), 2, -1),
    quick_gelu: (x: F) => times(x, sigmoid(affine(x, 1.702))),
    gelu_10: (x: F) => atMost(times(x, normalCdf(x)), 10),
    hardswish: (x: F) => times(x, affine(relu6(affine(x, 1, 3)), 1 / 6)),
    // tanh(softplus x) = 2 / (1 + σ(−x)²) − 1
    mish: (x: F) => times(x, affine(inverse(affine(square(sigmoid(affine(x, -1))), 1, 1)), 2, -1)),
    laplace: (x: F) => normalCdf(affine(x, 1 / 0.282095, -0.707107 / 0.282095)),
  };
}

/** `gelu` is the exact form, and `gelu_new` the tanh form. */
export type Activation = 'gelu' | 'gelu_new' | keyof ReturnType<typeof composedActivations>;

/** By each name that transformers has for it. Nothing is computed to list the composed ones. */
export const ACTIVATIONS = new Map([
  ...['gelu', 'gelu_python'].map((name) => [name, 'gelu']),
  ...['new', 'fast', 'accurate', 'pytorch_tanh', 'python_tanh'].map((form) => [`gelu_${form}`, 'gelu_new']),
  ...Object.keys(composedActivations({} as Ops<never>)).map((name) => [name, name]),
] as [string, Activation][]);

export function activate<T>(layers: Layers<T>, x: Traced<T>, activation: Activation): Traced<T> {
  if (activation === 'gelu' || activation === 'gelu_new')
    return layers.gelu(x, activation === 'gelu' ? 'exact' : 'tanh');
  return layers.elementwise(x, (ops) =>
    composedActivations(ops)[activation]({ value: x.value, slope: () => ops.scalar(1) }),
  );
}
