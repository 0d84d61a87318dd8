/** Settings, the clean-up, and a workspace as an earlier version left it. */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import { runtimeRoot } from '../../core/system/paths.ts';
import { hostAt, pausedAfter, standIns, TEXT, until, workspace } from '../support/anneal.js';
import { cleanUp, fixture, readJson, scratch } from '../support/scratch.js';

afterEach(cleanUp);

test('the engine that is set is what auto means, and a flag overrides it', async () => {
  const anneal = workspace();
  expect(await anneal.json('settings', '--compute', 'portable')).toMatchObject({
    compute: 'portable',
    notify: true,
  });
  expect((await anneal.train('--steps', 1)).engine).toBe('portable');
  expect((await anneal.train('--steps', 1, '--engine', 'native')).engine).toBe('native');
  fs.writeFileSync(path.join(anneal.home, 'preferences.json'), '{');
  expect((await anneal.json('settings')).compute).toBe('auto');
});

test('a chosen workspace is opened from then on, but never a folder of other files', async () => {
  const data = scratch();
  const anneal = workspace({ ANNEAL_HOME: '', HOME: data, XDG_DATA_HOME: data, LOCALAPPDATA: data });
  const { workspace: first } = await anneal.json('settings', '--notify', 'off');
  expect(await anneal.run('settings', '--workspace', '.')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('not an empty folder'),
  });
  await anneal.json('settings', '--workspace', 'big disk');
  expect(await anneal.json('settings')).toMatchObject({ workspace: anneal.at('big disk'), notify: true });
  await anneal.json('settings', '--workspace', first);
  expect(await anneal.json('settings')).toMatchObject({ workspace: first, notify: false });
  expect((await workspace().run('settings', '--workspace', 'other')).stderr).toContain('ANNEAL_HOME is set');
});

test.skipIf(process.platform === 'win32')(
  'the machine is held awake for as long as a job runs on it, if that is set',
  async () => {
    // These need the system's power manager. The stand-in runs its command, as they do.
    const inhibit = 'touch "$ANNEAL_HOME/awake"; "${@: -1}"; rm "$ANNEAL_HOME/awake"';
    const anneal = workspace({
      PATH: standIns({ 'systemd-inhibit': inhibit, caffeinate: inhibit }) + path.delimiter + process.env.PATH,
    });
    const becomes = (awake) => until(() => fs.existsSync(path.join(anneal.home, 'awake')) === awake);
    const { id } = await anneal.train('--steps', 1e7, '--detach');
    await becomes(true);
    for (const choice of ['off', 'on']) {
      await anneal.json('settings', '--keep-awake', choice);
      await becomes(choice === 'on');
    }
    expect((await anneal.json('stop', id)).state).toBe('stopped');
    await becomes(false);
  },
);

test('a clean-up frees what it said it would, and nothing that a run or a table needs', async () => {
  const anneal = workspace();
  const drop = (name, file, content, days) => {
    const folder = path.join(anneal.home, 'uploads', name);
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(path.join(folder, file), content);
    fs.utimesSync(folder, ...Array(2).fill(new Date(Date.now() - days * 86_400_000)));
    return path.join(folder, file);
  };
  const text = drop('0000aaaa', 'a.txt', TEXT.toUpperCase(), 2);
  await anneal.json('ingest', drop('1111bbbb', 'a.csv', 'a,b\n1,2\n', 2), '--table', 't');
  drop('2222cccc', 'forgotten.txt', 'x'.repeat(1000), 2);
  drop('3333dddd', 'fresh.txt', 'x', 0);
  const done = await anneal.train('--steps', 30, '--save-interval', 10);
  const open = await anneal.train('--data', text, '--steps', 600, '--detach');
  const worker = await pausedAfter(open.out, 1, 0);
  await Promise.all([anneal.json('stop', open.id), worker.resumeToStop()]);

  const { spare, used } = await anneal.json('disk');
  expect(spare).toMatchObject({ uploads: 1000, models: 0 });
  expect(Math.min(spare.caches, spare.checkpoints, used.Runs - spare.checkpoints)).toBeGreaterThan(10_000);
  const after = await anneal.json('disk', '--clean', Object.keys(spare));
  expect([after.freed, Object.values(after.spare)]).toEqual([
    spare.caches + spare.checkpoints + 1000,
    [0, 0, 0, 0],
  ]);
  expect(fs.readdirSync(path.join(anneal.home, 'uploads'))).toEqual(['0000aaaa', '1111bbbb', '3333dddd']);
  expect(fs.readdirSync(path.join(done.out, 'checkpoints'))).toEqual(['best', 'latest', 'step-30']);
  fs.rmSync(text);
  expect((await anneal.json('train', '--resume', open.out)).total_steps).toBe(600);
});

// A release adds its own with tests/fixtures/record-workspace.js. None is ever changed or removed.
describe.each(fs.readdirSync(fixture('workspaces')))('the workspace %s', (archive) => {
  test('opens whole, and its work goes on', async () => {
    const root = scratch();
    execFileSync('tar', ['-xzf', fixture(`workspaces/${archive}`), '-C', root]);
    const [home, then] = [path.join(root, 'workspace'), readJson(root, 'expected.json')];
    const anneal = workspace({ ANNEAL_HOME: home, ANNEAL_RUNTIME: runtimeRoot() });
    const lossOf = async (model) =>
      (await anneal.json('eval', model, '--data', path.join(root, 'text.txt'))).loss;

    expect(await anneal.json('jobs')).toMatchObject(then.jobs);
    expect(await anneal.json('settings')).toMatchObject(then.settings);
    expect(await anneal.json('sweep', 'show', 'budgets')).toMatchObject(then.sweep);
    expect(await anneal.json('tables', 'query', 'results')).toEqual(then.table);
    expect((await anneal.json('logs', 'finished')).log).toBe(then.log);
    expect(await anneal.json('train', '--resume', 'finished')).toMatchObject(then.summary);
    expect(await lossOf('finished')).toBeCloseTo(then.loss, 5);
    expect(await lossOf(path.join(home, 'weights', 'finished.anneal.zip'))).toBeCloseTo(then.loss, 5);

    // The last bits depend on the CPU.
    expect((await anneal.json('train', '--resume', 'stopped')).last_val).toBeCloseTo(then.resumedLoss, 2);
    expect((await anneal.json('ingest', '--table', 'results', '--runs')).rows).toBe(
      then.table.rows.length + 1,
    );
    // The folder that these rows came from is not in the archive, so only the table's spool has them.
    await anneal.json('ingest', '--table', 'results');
    const sql = "SELECT machine, model, tokens_per_second FROM results WHERE source_format = 'csv'";
    expect((await anneal.json('tables', 'query', 'results', sql)).rows).toEqual([
      ['a', 'small', 10.5],
      ['a', 'large', 2],
    ]);

    const { url } = await anneal.serve();
    const call = await hostAt(url);
    expect(await call('launches.servers', {})).toMatchObject(then.servers);
    const { id } = then.jobs.find(({ name }) => name === 'finished');
    expect([...(await call('runs.series', { id, points: 100 })).loss.value]).toEqual(then.curve);
    expect(
      (await call('weights.openStudy', { folder: path.join(home, 'studies', 'finished') })).report.conditions,
    ).toHaveLength(18);
  });
});
