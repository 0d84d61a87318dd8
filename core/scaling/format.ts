/** Formats a fitted law and its numbers, for the window and the terminal alike. */
import { formatCompact, formatLoss } from '../system/units.ts';
import type { Fit } from './fit.ts';
import { COEFFICIENTS, type Coefficient, type Interval, type Law } from './law.ts';

const SYMBOLS: Record<Coefficient, string> = { E: 'E', A: 'A', B: 'B', alpha: 'α', beta: 'β' };

export function formatSignificant(value: number, digits = 4): string {
  const size = Math.abs(value);
  const text =
    size >= 1e5 || (size > 0 && size < 1e-3)
      ? value.toExponential(digits - 2)
      : String(Number(value.toPrecision(digits)));
  return text.replace(/\.?0*e\+?/, 'e');
}

export const formatCount = (value: number): string =>
  value >= 1e15 || value < 1 ? formatSignificant(value) : formatCompact(value);

export const formatInterval = (
  interval: Interval | null | undefined,
  format: (value: number) => string,
): string => (interval ? interval.map((bound) => format(bound)).join(' to ') : 'no interval');

export function lawText({ E, A, B, alpha, beta }: Law): string {
  const term = (scale: number | null, variable: string, exponent: number | null) =>
    scale === null
      ? []
      : `${formatSignificant(scale)} / ${variable}^${formatSignificant(exponent as number, 3)}`;
  const floor = E === null ? `E(${A === null ? 'N' : 'D'})` : formatSignificant(E);
  return `L = ${[floor, term(A, 'N', alpha), term(B, 'D', beta)].flat().join(' + ')}`;
}

export function coefficientRows({
  law,
  intervals,
}: Fit): { symbol: string; value: string; interval: string }[] {
  const floors = law.E === null ? law.floors : [];
  return [
    ...floors.map(({ at, E }) => ({
      symbol: `E(${formatCount(at)})`,
      value: formatSignificant(E),
      interval: '',
    })),
    ...COEFFICIENTS.filter((name) => law[name] !== null).map((name) => ({
      symbol: SYMBOLS[name],
      value: formatSignificant(law[name] as number),
      interval: formatInterval(intervals[name], (bound) => formatSignificant(bound, 3)),
    })),
  ];
}

export function heldOutText({ params, tokens, loss, predicted }: NonNullable<Fit['heldOut']>): string {
  const miss = 100 * (predicted / loss - 1);
  return `Fitted without the largest run (${formatCount(params)} parameters, ${formatCount(tokens)} tokens), the law gives it ${formatLoss(predicted)}, and it measured ${formatLoss(loss)}: ${Math.abs(miss).toFixed(2)} % too ${miss < 0 ? 'low' : 'high'}.`;
}
