import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { drawBand } from '../../core/metrics/band.ts';
import { alongAxis, drawCurve } from '../../core/metrics/thin.ts';

const samples = (x, y) => ({ x: Float64Array.from(x), y: Float64Array.from(y) });
const over = (count, valueAt) =>
  samples(
    Array(count).keys(),
    Array.from({ length: count }, (_, at) => valueAt(at)),
  );
const lists = (curve) =>
  Object.fromEntries(
    Object.entries(curve).map(([key, value]) => [key, ArrayBuffer.isView(value) ? [...value] : value]),
  );

describe('a thinned curve', () => {
  test('has only logged points, no more than asked for, and among them its ends and a spike either way', () => {
    const property = fc.property(
      fc.integer({ min: 3, max: 5000 }),
      fc.integer({ min: 8, max: 300 }),
      fc.nat(),
      fc.nat(),
      (count, points, up, down) => {
        const series = over(count, (at) => (at === up % count ? 9 : at === down % count ? -9 : Math.sin(at)));
        const { x, y } = drawCurve(series, { points });
        expect(x.length).toBeLessThanOrEqual(points);
        expect([...x]).toEqual([...new Set(x)].sort((a, b) => a - b));
        expect([...x]).toEqual(expect.arrayContaining([0, count - 1, up % count, down % count]));
        expect([...y]).toEqual(Array.from(x, (step) => series.y[step]));
      },
    );
    fc.assert(property, { seed: 1, numRuns: 100 });
  });

  test('keeps a lone NaN, and shows every point of a range that is narrow enough', () => {
    const series = over(10_000, (at) => (at === 7777 ? NaN : at));
    expect(drawCurve(series, { points: 50 }).y.filter(Number.isNaN)).toHaveLength(1);
    const zoomed = drawCurve(series, { points: 50, range: [100, 103] });
    expect([[...zoomed.x], zoomed.eachPoint]).toEqual([[99, 100, 101, 102, 103, 104], undefined]);
  });

  test('is smoothed as TensorBoard smooths, passing over NaN', () => {
    const { smoothed } = drawCurve(samples([0, 1, 2, 3], [4, NaN, 1, 1]), { points: 8, smoothing: 0.5 });
    expect([...smoothed]).toEqual([4, NaN, 2, 1.25 / 0.875]);
  });

  test('leaves out points without a time, and sorts those of a clock that went back', () => {
    const { x, y } = samples([NaN, 5, 3, NaN], [1, 2, 3, 4]);
    expect(lists(alongAxis(x, y))).toEqual({ x: [3, 5], y: [3, 2] });
    expect(alongAxis(Float64Array.of(NaN), Float64Array.of(1)).x).toHaveLength(0);
  });
});

describe('a band', () => {
  const band = (runs, drawing) =>
    lists(
      drawBand(
        runs.map(
          ([x, y]) =>
            () =>
              samples(x, y),
        ),
        { points: 100, smoothing: 0, ...drawing },
      ),
    );

  test('is the mean and the range of the runs, between their points too, and only as far as each goes', () => {
    const runs = [
      [
        [0, 10, 20, 30],
        [1, 2, 3, 4],
      ],
      [
        [0, 20],
        [3, 7],
      ],
      [[], []],
    ];
    expect(band(runs)).toEqual({
      x: [0, 10, 20, 30],
      mean: [2, 3.5, 5, 4],
      low: [1, 2, 3, 4],
      high: [3, 5, 7, 4],
      runs: 2,
    });
  });

  test("keeps one run's spike, and has a gap where one has diverged", () => {
    const { x, y } = over(10_000, (at) => (at === 1234 ? 50 : at > 9000 ? NaN : 1));
    const { mean, high } = band([
      [x, y],
      [x, x.map(() => 1)],
    ]);
    expect([mean.length, Math.max(...high.slice(0, 50)), mean[0], mean.at(-1)]).toEqual([100, 50, 1, NaN]);
  });
});
