import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { figureSvg } from '../../core/charts/svg.ts';
import { parseAmount, parseLocalAmount } from '../../core/formats/numbers.ts';
import { scalingFigure, seriesBySize } from '../../core/scaling/figure.ts';
import { fitLaw } from '../../core/scaling/fit.ts';
import { allocate, computeOptimal, COEFFICIENTS, predictLoss } from '../../core/scaling/law.ts';
import { isScalingTable, readPoints } from '../../core/scaling/points.ts';
import { grid, LENGTHS, lossAt, SIZES, TRUTH } from '../support/scaling.js';
import { scratchFile, thrownBy } from '../support/scratch.js';

const expectNear = (law, truth, share, names = COEFFICIENTS) => {
  for (const name of names) expect(Math.abs(law[name] / truth[name] - 1), name).toBeLessThan(share);
};

/** The objective, written out again from its definition. */
function huber(points, law) {
  const misses = points.map(({ params, tokens, loss }) =>
    Math.abs(Math.log(lossAt(params, tokens, law) / loss)),
  );
  return misses.reduce((sum, miss) => sum + (miss <= 1e-3 ? miss ** 2 / 2 : 1e-3 * (miss - 5e-4)), 0);
}

describe('the fit', () => {
  test('recovers any law from exact points', () => {
    const between = (min, max) => fc.double({ min, max, noNaN: true });
    const laws = fc.record({
      E: between(0.5, 3),
      A: between(50, 900),
      B: between(50, 900),
      alpha: between(0.2, 0.5),
      beta: between(0.2, 0.45),
    });
    fc.assert(
      fc.property(laws, (law) => expectNear(fitLaw(grid(SIZES, LENGTHS, { law })).law, law, 1e-4)),
      { numRuns: 8 },
    );
  });

  test('ends at a minimum of the Huber loss, below that of the true law', () => {
    const points = grid(SIZES, LENGTHS, { noise: 0.01 });
    const { law, objective } = fitLaw(points);
    expect(objective / huber(points, law)).toBeCloseTo(1, 9);
    expect(objective).toBeLessThan(huber(points, TRUTH));
    for (const name of COEFFICIENTS)
      for (const factor of [0.9999, 1.0001])
        expect(huber(points, { ...law, [name]: law[name] * factor })).toBeGreaterThan(objective);
  });

  test('shrugs off a run that diverged, and says so', () => {
    const points = grid(SIZES, LENGTHS);
    points[5].loss *= 3;
    const { law, notes } = fitLaw(points);
    expectNear(law, TRUTH, 0.05);
    expect(notes.join()).toMatch(/misses 1 point by more than 5 %/);
  });

  test('has intervals that mostly hold the truth, and that narrow with less noise', () => {
    const lengths = [1e9, 2e9, 5e9, 1e10, 3e10, 1e11];
    const fits = [1, 2, 3, 4, 5, 6].map((seed) =>
      fitLaw(grid([...SIZES, 3e9], lengths, { noise: 0.005, seed })),
    );
    const holds = fits.flatMap(({ intervals }) =>
      COEFFICIENTS.map((name) => intervals[name][0] < TRUTH[name] && TRUTH[name] < intervals[name][1]),
    );
    expect(holds.filter(Boolean).length / holds.length).toBeGreaterThan(0.85);
    const width = ({ intervals: { beta } }) => beta[1] - beta[0];
    expect(width(fitLaw(grid([...SIZES, 3e9], lengths, { noise: 0.0005 })))).toBeLessThan(width(fits[0]) / 4);
  });

  test('does not depend on the order of the rows', () => {
    const points = grid(SIZES.slice(1), LENGTHS.slice(1), { noise: 0.01 });
    expect(fitLaw(points.toReversed())).toEqual(fitLaw(points));
  });

  test('with one size gives the data term only', () => {
    const fit = fitLaw(grid([1e8], LENGTHS));
    expect(fit.law).toMatchObject({ A: null, alpha: null });
    expectNear(fit.law, { ...TRUTH, E: lossAt(1e8, Infinity) }, 1e-5, ['E', 'B', 'beta']);
    expect([fit.intervals.alpha, allocate(fit, 1e20), predictLoss(fit.law, 1e8, 1e9)]).toEqual([
      null,
      null,
      expect.closeTo(lossAt(1e8, 1e9)),
    ]);
  });

  test('with two sizes makes up no exponent for them', () => {
    const { law } = fitLaw(grid([1e7, 1e8], LENGTHS));
    expect(law).toMatchObject({ E: null, A: null, alpha: null, beta: expect.closeTo(TRUTH.beta, 5) });
    expect(law.floors.map(({ E }) => E)).toEqual(
      [1e7, 1e8].map((params) => expect.closeTo(lossAt(params, Infinity), 5)),
    );
    expect(predictLoss(law, 5e7, 1e9)).toBeNull();
  });

  test('with one length gives the size term only', () => {
    expect(fitLaw(grid(SIZES, [1e10])).law).toMatchObject({
      B: null,
      beta: null,
      alpha: expect.closeTo(TRUTH.alpha, 5),
    });
  });

  test.each([
    ['no points', []],
    ['three lengths', grid([1e8], LENGTHS.slice(1))],
    ['three lengths, each many times', grid([1e8, 1e8, 1e8], LENGTHS.slice(1))],
    ['two by two', grid([1e7, 1e8], [1e9, 1e10])],
    ['five runs for five unknowns', [...grid([1e7], LENGTHS.slice(1)), ...grid([1e8, 1e9], [4e9])]],
    [
      'twenty tokens a parameter',
      [1, 2, 4, 8, 16, 32, 64].flatMap((size) => grid([size * 1e7], [size * 2e8])),
    ],
  ])('gives no numbers for %s', (_, points) => {
    expect(thrownBy(() => fitLaw(points))).toMatchObject({ code: 'too-few-points', refused: true });
  });

  test('holds the largest run out of its own prediction', () => {
    const points = grid(SIZES, LENGTHS);
    points.at(-1).loss += 0.5;
    expect(fitLaw(points).heldOut).toEqual({
      ...points.at(-1),
      predicted: expect.closeTo(lossAt(1e9, 1e11), 6),
    });
  });

  test('gives no best size where larger models do worse', () => {
    const fit = fitLaw(
      grid(SIZES, LENGTHS).map((point) => ({ ...point, loss: lossAt(1e16 / point.params, point.tokens) })),
    );
    expect(allocate(fit, 1e21)).toBeNull();
    expect(fit.notes.join()).toMatch(/does not fall with the model size/);
  });
});

test('no other size does better on the same compute than the best', () => {
  fc.assert(
    fc.property(fc.integer({ min: 12, max: 26 }), fc.constantFrom(0.5, 0.99, 1.01, 2), (power, factor) => {
      const { params, tokens, loss } = computeOptimal({ ...TRUTH, floors: [] }, 10 ** power);
      expect((6 * params * tokens) / 10 ** power).toBeCloseTo(1, 9);
      expect(lossAt(params * factor, tokens / factor)).toBeGreaterThan(loss);
    }),
  );
});

describe('numbers', () => {
  test('read back from any locale', () => {
    const locales = fc.constantFrom(['en-US', '.'], ['de-DE', ','], ['fr-FR', ','], ['de-CH', '.']);
    fc.assert(
      fc.property(
        fc.integer({ min: -1e12, max: 1e12 }),
        fc.nat(4),
        locales,
        (digits, places, [locale, mark]) => {
          const value = Number(`${digits}e-${places}`);
          expect(parseLocalAmount(value.toLocaleString(locale, { maximumFractionDigits: 4 }), mark)).toBe(
            value,
          );
        },
      ),
    );
  });

  test.each(['', '1.2.3', '12 34', '1e', '5 apples', '1e3k', '0x1f', 'Infinity'])(
    'do not include "%s"',
    (text) => {
      expect(parseAmount(text)).toBeNull();
    },
  );
});

describe('a table', () => {
  const POINTS = [
    { params: 124_000_000, tokens: 1_500_000_000, loss: 3.412 },
    { params: 355_000, tokens: 20_000, loss: 2.955 },
  ];
  const read = (content, choice = {}, name = 'runs.csv') => readPoints(scratchFile(name, content), choice);

  test.each([
    ['plain', 'params,tokens,loss\n124000000,1.5e9,3.412\n355000,2E+04,2.955'],
    [
      'from Excel',
      '\ufeffLoss, Tokens ,PARAMS,\r\n3.412,"1,500,000,000","124,000,000",\r\n2.955,"20,000","355,000",\r\n,,,\r\n',
    ],
    ['from a German Excel', 'sep=;\nparams;tokens;loss\n124.000.000;1,5E+09;3,412\n355.000;20.000;2,955\n'],
    [
      'as UTF-16 with tabs',
      iconv.encode('n_params\tD\tval loss\n124M\t1.5B\t3.412\n355k\t20K\t2.955\n', 'utf16'),
    ],
    ['with units in its header', 'params (M),tokens [billions],loss\n124,1.5,3.412\n0.355,0.00002,2.955\n'],
    [
      'under a title, and joined',
      'My runs\n\nparams,tokens,loss\n124e6,15e8,3.412\nparams,tokens,loss\n355e3,2e4,2.955\n',
    ],
    ['as JSON', JSON.stringify(POINTS, null, 2)],
    ['as JSON Lines', POINTS.map((point) => JSON.stringify(point)).join('\n')],
  ])('is read %s', (_, content) => {
    expect(read(content).points).toEqual(POINTS);
  });

  test('names the rows that it skips, and the columns that it guessed', () => {
    const { points, notes } = read('params,tokens,final_val_loss\n1,2,3\n1,2,\n1,2,NaN\n');
    expect(points).toHaveLength(1);
    expect(notes).toEqual([
      expect.stringContaining('"final_val_loss" as the loss'),
      expect.stringMatching(/2 rows .* line 3, 4/),
    ]);
  });

  test('gives the columns and rows that are asked for', () => {
    const content = 'set,lr,size,seen,ce\nweb,0.001,1,2,3\nweb,0.002,4,5,6\nbooks,0.001,7,8,9\n';
    const where = [
      { column: 'set', value: 'web' },
      { column: 'lr', value: '1e-3' },
    ];
    const columns = { params: 'size', tokens: 'seen', loss: 'ce' };
    expect(read(content, { columns, where }).points).toEqual([{ params: 1, tokens: 2, loss: 3 }]);
    expect(isScalingTable(scratchFile('runs.csv', content))).toBe(false);
  });

  test.each([
    ['params,tokens\n1,2\n', /no column "loss". It has params, tokens/],
    ['params,tokens,loss\n1,2,3\n1,many,3\n', /line 3: "many" in the column "tokens"/],
    ['params,tokens,loss\n1,2,-3\n', /"-3" .* is not a number above 0/],
    ['params,tokens,loss\n1,2,3,4\n', /line 2: this row has 4 cells/],
    ['', /is empty/],
    [Buffer.from('PK\x03\x04\0\0\0\0\x01\x02'), /is not text/],
    ['params,tokens,loss\n' + '1,2,3\n'.repeat(5000), /too long/],
  ])('is refused with the cause (%#)', (content, message) => {
    expect(thrownBy(() => read(content))).toMatchObject({
      refused: true,
      message: expect.stringMatching(message),
    });
  });
});

describe('the SVG', () => {
  test('has a dot for each run, at the place that the axes give it', () => {
    const figure = scalingFigure(seriesBySize(grid([1e8], [1e9, 1e10, 1e11])), null, 'tokens');
    const svg = figureSvg([figure]);
    const dots = [...svg.matchAll(/<circle cx="([\d.]+)" cy="([\d.]+)"/g)].slice(0, 3);
    const tickAt = (label) => new RegExp(`<text x="([\\d.]+)"[^>]*>${label}<`).exec(svg)[1];
    expect(dots.map(([, x]) => x)).toEqual(['1B', '10B', '100B'].map(tickAt));
    expect(dots.map(([, , y]) => Number(y))).toEqual(dots.map(([, , y]) => Number(y)).sort((a, b) => a - b));
  });

  test('keeps any label as text, and any data finite', () => {
    const values = fc.array(fc.integer({ min: -5, max: 5 }), { maxLength: 3 });
    fc.assert(
      fc.property(fc.string({ unit: 'binary-ascii' }), values, fc.boolean(), (text, x, logX) => {
        const label = `<script>${text}`;
        const svg = figureSvg([
          { title: label, xLabel: label, yLabel: label, logX, lines: [{ label, colour: 0, x, y: x }] },
        ]);
        expect(
          svg.replace(/<\/?(svg|rect|g|text|title|line|path|circle)( [^<>]*)?>|&#\d+;|\n/g, ''),
        ).not.toMatch(/[<>&\p{Cc}]/u);
        expect(svg.match(/<[^>]*>/g).join()).not.toMatch(/NaN|Infinity/);
      }),
    );
  });
});
