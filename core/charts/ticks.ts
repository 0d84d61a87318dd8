/** Places and formats the ticks of an axis. */
import { formatCompact, formatInteger } from '../system/units.ts';

const scientific = (value: number) => value.toExponential(2).replace(/\.?0*e\+?/, 'e');

export function formatTick(value: number | null): string {
  if (value === null) return '';
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 0.01)) return scientific(value);
  return size >= 10_000 ? formatCompact(value) : String(Number(value.toPrecision(5)));
}

/** A value that is read off a chart. */
export function formatReading(value: number): string {
  if (!Number.isFinite(value)) return String(value);
  return Math.abs(value) >= 1000 && Math.abs(value) < 1e12 ? formatInteger(value) : formatTick(value);
}

/** An axis that reaches the trillions has exponents all along. One too narrow for short labels to differ has long ones. */
export function formatTicks(ticks: (number | null)[]): string[] {
  const huge = ticks.some((tick) => Math.abs(tick ?? 0) >= 1e12);
  const labels = ticks.map((tick) => (huge && tick ? scientific(tick) : formatTick(tick)));
  if (labels.every((label, at) => !label || label !== labels[at - 1])) return labels;
  return ticks.map((tick, at) => {
    if (tick === null) return '';
    const exact = Number(tick.toPrecision(12));
    return labels[at].includes('e') ? exact.toExponential().replace('+', '') : String(exact);
  });
}

/** Round values for a log axis, at most `most` of them. */
export function logTicks(min: number, max: number, most: number): number[] {
  const [low, high] = [Math.floor(Math.log10(min)), Math.ceil(Math.log10(max))];
  const ticksAt = (mantissas: number[]) =>
    Array.from({ length: high - low + 1 }, (_, i) => mantissas.map((each) => Number(`${each}e${low + i}`)))
      .flat()
      .filter((tick) => tick >= min && tick <= max);
  const fitting = [
    [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8],
    [1, 2, 5],
    [1, 3],
  ]
    .map(ticksAt)
    .find((ticks) => ticks.length <= most);
  const ticks = fitting ?? ticksAt([1]).filter((_, i, all) => i % Math.ceil(all.length / most) === 0);
  // A narrow range may hold no round value.
  return ticks.length > 1
    ? ticks
    : [0.2, 0.8].map((share) => Number((min + share * (max - min)).toPrecision(3)));
}
