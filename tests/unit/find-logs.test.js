import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { findLogs, MAX_DEPTH } from '../../core/metrics/readers/find.ts';
import { logFilesUnder } from '../../core/metrics/readers/log-files.ts';
import { scratch } from '../support/scratch.js';

const folderWith = (...names) => scratch(Object.fromEntries(names.map((name) => [name, ''])));
const keysIn = (folder) => findLogs(folder).map(({ key }) => key);
const state = (step, loss = 9) =>
  JSON.stringify({ global_step: step, log_history: [{ step: 1, loss }, { step }] }, null, 2);

test('restarts are in the order of their times and versions, and share a group', () => {
  const expected = [
    ['lightning_logs/version_2/metrics.csv', ''],
    ['lightning_logs/version_10/metrics.csv', ''],
    ['a/runs/Dec31_23-59-00_host/events.out.tfevents.999.host', 'a'],
    ['a/runs/Jan01_00-01-00_host/events.out.tfevents.1000.host.7.2', 'a'],
    ['a/runs/Jan01_00-01-00_host/events.out.tfevents.1000.host.7.10', 'a'],
    ['a/runs/Apr01_00-00-00_host/events.out.tfevents.1001.another', 'a'],
    ['runs/train/events.out.tfevents.1002', 'runs/train'],
  ];
  const found = findLogs(folderWith(...expected.map(([key]) => key)));
  expect(found.map(({ key, group }) => [key, group])).toEqual(expected);
});

test('of the states in a group, the furthest that is whole is read', () => {
  const folder = scratch({
    'a/trainer_state.json': state(50),
    'a/checkpoint-90/trainer_state.json': state(90),
    'a/checkpoint-100/trainer_state.json': JSON.stringify(JSON.parse(state(100))),
    'a/checkpoint-110/trainer_state.json': state(110).slice(0, -6),
    'a/checkpoint-120/trainer_state.json': '',
    'b/checkpoint-5/trainer_state.json': state(5),
    'b/trainer_state.json': state(5),
  });
  expect(keysIn(folder)).toEqual(['a/checkpoint-100/trainer_state.json', 'b/trainer_state.json']);
});

test("a second run into a folder is read, though the first one's checkpoints go further", () => {
  const states = { 4: state(4, 7), 8: state(8, 7), 12: state(12) };
  const fileOf = (step) => `checkpoint-${step}/trainer_state.json`;
  const folder = scratch(
    Object.fromEntries(Object.entries(states).map(([step, text]) => [fileOf(step), text])),
  );
  // As after a copy, the times within a run say nothing.
  for (const [step, time] of [
    [12, 100],
    [8, 200],
    [4, 300],
  ])
    fs.utimesSync(path.join(folder, fileOf(step)), time, time);
  expect(keysIn(folder)).toEqual([fileOf(8)]);
});

test("environments, repositories, macOS's copies and archives are passed over", () => {
  const others = [
    '.git/metrics.csv',
    'node_modules/a/metrics.csv',
    'env/pyvenv.cfg',
    'env/lib/metrics.csv',
    'a/metrics.csv/b',
  ];
  const events = [
    '._events.out.tfevents.1',
    'events.out.tfevents.1.gz',
    'events.out.tfevents.1.host.profile-empty',
  ];
  expect(keysIn(folderWith('metrics.csv', ...others, ...events))).toEqual(['metrics.csv']);
  expect(keysIn(path.join(scratch(), 'absent'))).toEqual([]);
});

test('links are followed, but not in a loop, not to what is found anyway, and not upwards', () => {
  const folder = folderWith(
    'job/z/metrics.csv',
    'job/a/other',
    'elsewhere/metrics.csv',
    'other-job/metrics.csv',
  );
  const links = {
    latest: 'z',
    'a/metrics.csv': '../z/metrics.csv',
    'z/loop': '..',
    up: '..',
    self: 'self',
    out: '../elsewhere',
  };
  for (const [link, target] of Object.entries(links)) fs.symlinkSync(target, path.join(folder, 'job', link));
  expect(keysIn(path.join(folder, 'job'))).toEqual(['out/metrics.csv', 'z/metrics.csv']);
});

test('the search is bounded, and a folder of many files does not hide the next', () => {
  const deep = (depth) => `${'d/'.repeat(depth)}metrics.csv`;
  expect(keysIn(folderWith(deep(MAX_DEPTH), deep(MAX_DEPTH + 1)))).toEqual([deep(MAX_DEPTH)]);
  const folder = folderWith(...Array.from({ length: 30 }, (_, at) => `a/${at}.png`), 'b/metrics.csv');
  expect(logFilesUnder(folder, { entries: 20, entriesOfFolder: 10 })).toHaveLength(1);
  expect(logFilesUnder(folder, { entries: 20, entriesOfFolder: 100 })).toHaveLength(0);
});
