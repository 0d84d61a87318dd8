import { expect, test } from 'vitest';
import { legendLines, paletteColour, splitAtGaps } from '../../core/charts/figure.ts';
import { groupByPrefix, nameMatcher } from '../../core/charts/series-names.ts';
import { figureSvg } from '../../core/charts/svg.ts';
import { extentsOf, readingsAt } from '../../core/charts/view.ts';

const line = (x, y, more) => ({ label: 'a', colour: 0, x, y, ...more });
const figure = (lines, more) => ({ title: 't', xLabel: 'x', yLabel: 'y', lines, ...more });
const BROKEN = line([1, 2, 3, 4, 5, 6, 7], [3, 2, NaN, 1, 0, 4, Infinity]);

test('what is not finite is a gap, and what a log scale cannot show is passed over', () => {
  expect(splitAtGaps(BROKEN)).toEqual({
    stretches: [
      [0, 1],
      [3, 4, 5],
    ],
    gaps: [2, 6],
  });
  expect(splitAtGaps(BROKEN, false, true).stretches).toEqual([
    [0, 1],
    [3, 5],
  ]);
  expect(extentsOf(figure([BROKEN], { logY: true }))).toEqual({ x: [1, 7], y: [1, 4] });
});

test('a zoom has the heights of what it shows', () => {
  const banded = line([0, 10, 20, 30], [9, 2, 3, 9], { low: [0, 1, 2, 0], high: [9, 3, 5, 9], isBand: true });
  expect(extentsOf(figure([banded, line([50], [99])]), [5, 25])).toEqual({ x: [5, 25], y: [1, 5] });
  expect(extentsOf(figure([line([0, 10], [1, 2])]), [4, 5]).y).toEqual([1, 2]);
});

test('a file has the band, the faint line under the others, a cross for each gap, and one name for both lines', () => {
  const band = line([1, 2], [1, 2], { label: 'b', colour: 1, low: [0, 1], high: [2, 3], isBand: true });
  const lines = [line([1, 7], [3, 1]), { ...BROKEN, isFaint: true }, band];
  const svg = figureSvg([figure(lines)]);
  expect(svg).not.toMatch(/NaN|Infinity/);
  expect(svg).toMatch(/<path d="M[^"M]*Z" fill="#d55e00" fill-opacity/);
  expect(/<g><title>a<\/title><path d="M[^"M]*M[^"M]*"[^>]*>/.exec(svg)[0]).toContain('stroke-opacity');
  expect(svg.indexOf('stroke-opacity')).toBeLessThan(svg.indexOf('stroke-width="1.4" stroke-linejoin'));
  expect(svg.match(/l6 6m0 -6l-6 6/g)).toHaveLength(2);
  expect(legendLines(lines)).toEqual([lines[0], band]);
});

test('the cursor reads the nearest line first, the nearest of the points that share an x, and the raw value', () => {
  const place = { x: (x) => x, y: (y) => y };
  const lines = [
    line([0, 100], [7, 8], { isFaint: true }),
    line([0, 100], [5, 6]),
    line([100, 100, 100], [10, 52, 90], { label: 'repeated' }),
    line([0, 20], [50, 50], { label: 'ended' }),
  ];
  expect(readingsAt(figure(lines), place, { at: 95, left: 95, top: 50 })).toMatchObject([
    { line: lines[2], index: 1 },
    { line: lines[1], index: 1, raw: 8 },
  ]);
});

test('24 lines have 24 colours', () => {
  const series = Array.from({ length: 8 }, (_, at) => `#${at}080c0`);
  const palette = { series, ink: '#000000', paper: '#ffffff' };
  const colours = Array.from({ length: 24 }, (_, at) => paletteColour(at, palette));
  expect(colours.slice(0, 8)).toEqual(series);
  expect(new Set(colours).size).toBe(24);
});

test('series are grouped by prefix, and searched as text', () => {
  const names = [
    'gpu/0/memory',
    'val/acc',
    'train/l10',
    'train/l2',
    'train/loss',
    '__proto__/a',
    'lr',
    'a.(b',
  ];
  expect(groupByPrefix(names).map(({ prefix, names }) => [prefix, ...names])).toEqual([
    ['', 'a.(b', 'lr'],
    ['train', 'train/loss', 'train/l2', 'train/l10'],
    ['val', 'val/acc'],
    ['__proto__', '__proto__/a'],
    ['gpu', 'gpu/0/memory'],
  ]);
  const found = (query) => names.filter(nameMatcher(query));
  expect(['LOSS tr', 'gpu*mem | acc', '.(', 'mem*gpu'].map(found)).toEqual([
    ['train/loss'],
    ['gpu/0/memory', 'val/acc'],
    ['a.(b'],
    [],
  ]);
  expect(found(' | ')).toEqual(names);
});
