/** The values that were tried of a varied number: the scale that they lie on, and the value that comes next. */
import { deviation, mean, pairs } from 'd3-array';
import { FIELDS, obeys, type Field } from '../../train/settings/settings.ts';
import { settingOf } from '../design/keys.ts';

export interface Scale {
  /** `shifted` is log(x + c), for a logarithmic grid with a 0. `complement` is −log(1 − x), for values that near 1. */
  name: 'linear' | 'log' | 'shifted' | 'complement';
  to: (value: number) => number;
  from: (place: number) => number;
}

const LINEAR: Scale = { name: 'linear', to: Number, from: Number };
const LOG: Scale = { name: 'log', to: Math.log, from: Math.exp };
const COMPLEMENT: Scale = { name: 'complement', to: (x) => -Math.log(1 - x), from: (u) => 1 - Math.exp(-u) };

/** Puts 0 about as far below `first` as `second` is above it. */
function shiftedLog(first: number, second: number): Scale {
  const shift = first / (second / first - 1);
  return { name: 'shifted', to: (x) => Math.log(x + shift), from: (u) => Math.exp(u) - shift };
}

function unevenness(values: number[], { to }: Scale): number {
  const gaps = pairs(values, (a, b) => to(b) - to(a));
  return (deviation(gaps) ?? 0) / (mean(gaps) as number);
}

/** A rate's is logarithmic. Any other number gets the scale on which its ascending `values` are spaced most evenly. */
export function scaleFor(key: string, values: number[]): Scale {
  const [least, most] = [values[0], values[values.length - 1]];
  if (key === 'lr' && least > 0) return LOG;
  const candidates = [
    ...(least >= 0.5 && most < 1 ? [COMPLEMENT] : []),
    ...(least > 0 ? [LOG] : []),
    LINEAR,
    ...(least === 0 && values.length > 2 ? [shiftedLog(values[1], values[2])] : []),
  ];
  return candidates.reduce((best, scale) =>
    unevenness(values, scale) < unevenness(values, best) - 1e-9 ? scale : best,
  );
}

export type Range = NonNullable<Field['rule']>;

/** An external trainer's variable that is no setting of Anneal's stays whole, and not negative, if its values are. */
export function rangeOf(key: string, values: number[]): Range {
  const name = settingOf(key);
  const guessed = {
    whole: values.every(Number.isInteger),
    min: values[0] < 0 ? -Infinity : 0,
    max: Infinity,
  };
  const rule = name && FIELDS[name].rule;
  return rule && values.every((value) => obeys(value, rule)) ? rule : guessed;
}

/** The shortest number that lies within an eighth of a step of `place`: 1e-2 after 1e-3 and 3e-3, and not 9e-3. */
function roundNear(place: number, step: number, { to, from }: Scale): number {
  const exact = from(place);
  const rounded = [1, 2, 3, 4, 5, 6].map((digits) => Number(exact.toPrecision(digits)));
  const candidates = [0, 10 ** Math.round(Math.log10(Math.abs(exact))), ...rounded];
  return candidates.find((value) => Math.abs(to(value) - place) <= Math.abs(step) / 8) ?? exact;
}

/** One more step from `inner` past `edge`, but no further than the range allows. Null if `edge` is at its end. */
export function nextValue(inner: number, edge: number, scale: Scale, range: Range): number | null {
  const step = scale.to(edge) - scale.to(inner);
  const [place, direction] = [scale.to(edge) + step, Math.sign(step)];
  const side = direction > 0 ? 'max' : 'min';
  const wanted = range.whole
    ? edge + direction * Math.max(1, Math.round(Math.abs(scale.from(place) - edge)))
    : roundNear(place, step, scale);
  const limit = range[side];
  if (direction * (limit - wanted) > 0) return wanted;
  if (range.open === side) return Number(((edge + limit) / 2).toPrecision(12));
  return limit === edge ? null : limit;
}
