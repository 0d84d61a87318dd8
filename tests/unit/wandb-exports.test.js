import fs from 'node:fs';
import path from 'node:path';
import { expect, test, vi } from 'vitest';
import { wandbSources } from '../../core/metrics/readers/wandb.ts';
import { readSeriesOnce } from '../../core/metrics/store/store.ts';
import { collect } from '../support/log-readers.ts';
import { scratch, scratchFile } from '../support/scratch.js';

const quoted = (...rows) => rows.map((row) => row.map((cell) => `"${cell}"`).join()).join('\n');
/** Each line with its bounds, as W&B writes it. */
const chart = (...rows) =>
  quoted(
    ...rows.map(([x, ...cells], row) => [
      x,
      ...cells.flatMap((cell) => (row ? [cell, cell, cell] : [cell, `${cell}__MIN`, `${cell}__MAX`])),
    ]),
  );
const readRuns = (sources) =>
  Object.fromEntries(
    sources.map(({ name, source }) => [name, collect(source.file, source.reader, source.option)]),
  );
const runsIn = (content, name = 'export.csv') => readRuns(wandbSources(scratchFile(name, content)));
const pointsIn = (...args) =>
  Object.fromEntries(Object.entries(runsIn(...args)).map(([name, { points }]) => [name, points]));

const CHART = chart(
  ['Step', 'a-1 - train/loss', 'b - big - train/loss', 'a-1 - lr'],
  [0, 2.5, '', 0.1],
  [10, 'NaN', 1.5, ''],
);
const POINTS = {
  'a-1': {
    'train/loss': [
      [0, 2.5],
      [10, NaN],
    ],
    lr: [[0, 0.1]],
  },
  'b - big': { 'train/loss': [[10, 1.5]] },
};
const TABLE = quoted(
  ['Name', 'State', 'Notes', 'ID', 'lr', 'tied', 'optimizer', '_wandb', '_step', 'train/loss'],
  ['a-1', 'finished', '-', '12345e67', '0.001', 'true', 'adam', '', '10', '9'],
  ['a-1', 'crashed', 'two\nlines', 'abc', '', 'false', '', '', '', ''],
);

test("a chart's export has a run for each name, without the bounds", () => {
  expect(pointsIn(CHART)).toEqual(POINTS);
});

test('it reads the same after a spreadsheet has saved it', () => {
  const saved = CHART.replaceAll('"', '').replaceAll(',', ';').replaceAll('.', ',').replaceAll('\n', '\r\n');
  expect(pointsIn(`\ufeff${saved}`)).toEqual(POINTS);
  expect(pointsIn(Buffer.from(`\ufeffLoss\r\n\r\n${saved}`, 'utf16le'))).toEqual(POINTS);
});

test('the axis is found among columns that were moved or added', () => {
  const moved = 'a - loss__MIN,a - loss,Step,Remarks\n2.5,2.5,10,checked\n';
  expect(pointsIn(moved)).toEqual({ a: { loss: [[10, 2.5]] } });
});

test('runs that share a name, and groups, are runs of their own', () => {
  const runs = pointsIn(chart(['Step', 'a - loss', 'a - loss', 'Group: x - loss'], [1, 2, 3, 4]));
  expect(runs).toEqual({
    a: { loss: [[1, 2]] },
    'a (2)': { loss: [[1, 3]] },
    'Group: x': { loss: [[1, 4]] },
  });
});

test('lines are not paired among namesakes of which one lacks a series', () => {
  const runs = pointsIn(chart(['Step', 'a - loss', 'a - loss', 'a - acc', 'a (2) - loss'], [1, 2, 3, 4, 5]));
  expect(Object.values(runs)).toEqual([
    { loss: [[1, 2]] },
    { loss: [[1, 3]] },
    { acc: [[1, 4]] },
    { loss: [[1, 5]] },
  ]);
});

test('another axis gives the steps, unless it is a time', () => {
  const over = (axis) => runsIn(chart([axis, 'a - _step', 'a - GPU - power'], [500, 7, 2])).a.series;
  expect([...over('train/global_step')]).toEqual([['GPU - power', [[500, 2, NaN]]]]);
  expect([...over('Relative Time (Process)')]).toEqual([['GPU - power', [[7, 2, 500]]]]);
  const { points, faults } = runsIn(chart(['Relative Time (Wall)', 'a - loss'], [1.5, 2])).a;
  expect([points, faults]).toEqual([{ loss: [[1.5, 2]] }, [expect.stringContaining('no steps')]]);
});

test('a value that is no number is noted for its run alone', () => {
  const { a, b } = runsIn(chart(['Step', 'a - loss', 'b - loss'], [1, 2, 3], [2, 'oops', 4]));
  expect([a.faults, b.faults, b.points.loss.length]).toEqual([
    ['line 3: a value of "loss" is no number'],
    [],
    2,
  ]);
});

test('a file is parsed once for all of its runs, and again for a run that is read again', () => {
  const sources = wandbSources(scratchFile('a.csv', CHART));
  const opened = vi.spyOn(fs, 'openSync');
  const openings = sources.map((source) => (readRuns([source]), opened.mock.calls.length));
  opened.mockRestore();
  expect(openings[1]).toBe(openings[0]);
  expect(readRuns(sources)['a-1'].points).toEqual(POINTS['a-1']);
});

test('the table of runs gives settings, and last values', () => {
  const runs = runsIn(TABLE);
  expect(Object.fromEntries(runs['a-1'].settings)).toEqual({
    ...{ 'wandb.state': 'finished', 'wandb.id': '12345e67' },
    ...{ lr: 0.001, tied: true, optimizer: 'adam', 'train/loss': 9 },
  });
  expect(runs['a-1'].points).toEqual({ 'train/loss': [[10, 9]] });
  expect(runs['a-1 (2)'].settings.get('wandb.notes')).toBe('two\nlines');
});

test("the table's last value does not supersede the curve of a chart", () => {
  const sources = [CHART, TABLE].map((text, at) => wandbSources(scratchFile(`${at}.csv`, text))[0].source);
  expect(readSeriesOnce(sources, (store) => [...store.points('train/loss').values])).toEqual([2.5, NaN]);
});

test("the API's table has Python's dictionaries", () => {
  const config = String.raw`{'lr': 1e-05, 'model': {'tied': True, 'init': None}, 'note': ""it's None\n"", 'betas': [0.9, 0.95]}`;
  const { a } = runsIn(
    `,summary,config,name\n0,"{'_step': 5, 'bits': nan, '_wandb': {'runtime': 3}}","${config}",a\n`,
  );
  expect(a.points).toEqual({ bits: [[5, NaN]] });
  expect(Object.fromEntries(a.settings)).toEqual({
    lr: 1e-5,
    'model.tied': true,
    'model.init': null,
    note: "it's None\n",
    betas: '[0.9, 0.95]',
  });
});

test('a history is one run, with its times', () => {
  const history =
    ',loss,_step,_runtime,_timestamp,step\n0,2.5,0,1.5,1700000000.5,\n1,,1,2.5,1700000001.5,7\n';
  const folder = scratch({ 'calm-sea/history.csv': history });
  const { series } = readRuns(wandbSources(path.join(folder, 'calm-sea/history.csv')))['calm-sea'];
  expect(Object.fromEntries(series)).toEqual({
    loss: [[0, 2.5, 1700000000.5]],
    step: [[1, 7, 1700000001.5]],
  });
  expect(Object.keys(runsIn(history, 'seed 1.csv'))).toEqual(['seed 1']);
});

test.each([
  '',
  'step\n1\n',
  'epoch,step,loss\n0,0,1\n',
  'Name,Runtime\na,1\n',
  'model,a - b\nx,1\n',
  'Some prose, - and more.\n',
  '\0\x01\x02',
])('%j is no export', (content) => expect(wandbSources(scratchFile('a.csv', content))).toBe(null));
