/** Pieces of WGSL that formulas and kernels share. */
import { range } from 'd3-array';
import { sizeOf } from '../../../nn/network.ts';

export const float = (value: number): string => `f32(${Math.fround(value)})`;

export const lines = (count: number, line: (index: number) => string): string =>
  range(count).map(line).join('\n');

export const roundUp = (value: number, multiple: number): number => multiple * Math.ceil(value / multiple);

/** The least that is no less than `value`. */
export const powerOfTwo = (value: number): number => 2 ** Math.max(0, Math.ceil(Math.log2(value)));

/** Of a tensor whose elements lie in order. */
export const stridesOf = (shape: number[]): number[] => shape.map((_, axis) => sizeOf(shape.slice(axis + 1)));

/** Takes an index into `shape` to the place that `strides` give it. An index that stays the same keeps its text. */
export function strided(shape: number[], strides: number[], offset = 0): (index: string) => string {
  const axes: { side: number; stride: number }[] = [];
  for (const [axis, side] of shape.entries()) {
    if (side === 1) continue;
    const outer = axes.at(-1);
    const stride = strides[axis];
    if (outer?.stride === stride * side) Object.assign(outer, { side: outer.side * side, stride });
    else axes.push({ side, stride });
  }
  const divisors = stridesOf(axes.map(({ side }) => side));
  return (index) => {
    const terms = axes.flatMap(({ side, stride }, axis) => {
      if (stride === 0) return [];
      const quotient = divisors[axis] > 1 ? `${index} / ${divisors[axis]}` : index;
      const position = axis > 0 ? `${quotient} % ${side}` : quotient;
      return stride > 1 ? `${position} * ${stride}` : position;
    });
    return [...terms, ...(offset > 0 || terms.length === 0 ? [`${offset}u`] : [])].join(' + ');
  };
}

/** By name. A shader gets those that it calls. */
export const FUNCTIONS: Record<string, string> = {
  // Abramowitz and Stegun, 7.1.26: within 1.5e-7.
  erf: `fn erf(x: f32) -> f32 {
    let t = 1 / (1 + 0.3275911 * abs(x));
    let series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    return sign(x) * (1 - series * exp(-x * x));
  }`,

  sigmoid: `fn sigmoid(x: f32) -> f32 { return 1 / (1 + exp(min(-x, 80))); }`,

  // WGSL's own sine may be off by 2⁻¹¹, and by anything past π, where most rotary angles lie. So quarter turns are
  // taken off in three parts, of which the first two are exact (Cody and Waite), and a Taylor series does the rest.
  sineAfter: `fn sineAfter(x: f32, quarterTurns: i32) -> f32 {
    let turns = round(x * ${2 / Math.PI});
    let r = fma(turns, ${-(Math.PI / 2 - 1.5703125 - 0.0004825592041015625)}, fma(turns, -0.0004825592041015625, fma(turns, -1.5703125, x)));
    let s = r * r;
    let sine = r * (1 - s / 6 * (1 - s / 20 * (1 - s / 42 * (1 - s / 72))));
    let cosine = 1 - s / 2 * (1 - s / 12 * (1 - s / 30 * (1 - s / 56 * (1 - s / 90))));
    let quadrant = i32(turns) + quarterTurns;
    return select(sine, cosine, (quadrant & 1) != 0) * select(1.0, -1.0, (quadrant & 2) != 0);
  }`,
};
