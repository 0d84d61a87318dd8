/** Sweeps on servers, which finish there while nothing of Anneal runs on this machine. */
import fs from 'node:fs';
import path from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import { runtimeRoot } from '../../core/system/paths.ts';
import { isAlive, TINY, until, weightsOf } from '../support/anneal.js';
import {
  killSupervisor,
  labWorkspace,
  lacksServers,
  preparedServer,
  userEnvironment,
} from '../support/lab.js';
import { cleanUp, readJson, scratch } from '../support/scratch.js';
import { startSlurm } from '../support/slurm.js';
import { OTHER_TRAINER } from '../support/sweeps.js';

afterEach(cleanUp);

const MODEL = TINY.slice(TINY.indexOf('--block-size'));
const OWN = ['sweep', 'run', '--data', 'text.txt', ...MODEL, '--device', 'cpu', '--upload', '--out', 'sweep'];

const workspaceFor = (...entries) =>
  labWorkspace(entries, { ...userEnvironment(), ANNEAL_RUNTIME: runtimeRoot() });
const sweepOn = (server, id) => path.join(server.home, 'anneal', 'sweeps', id);
const endOf = (server, id, tag) => path.join(sweepOn(server, id), 'branches', tag, 'attempts/1/ended');

function sweepFile(trainer) {
  const content = {
    budgets: [20, 40],
    unit: 'epochs',
    settings: '8-1-1',
    trainer: { ...OTHER_TRAINER, ...trainer },
  };
  return path.join(scratch({ 'sweep.json': JSON.stringify(content) }), 'sweep.json');
}

describe.skipIf(lacksServers)('a sweep', () => {
  test('finishes on two servers although its client was killed before the first branch', async () => {
    const [a, b] = [await preparedServer('a'), await preparedServer('b')];
    const setup = 'until [ -e ~/go ]; do [ "$ANNEAL_ATTEMPT" ] || break; sleep 0.1; done';
    const anneal = workspaceFor({ ...a.entry, setup }, { ...b.entry, setup });
    const client = anneal.start(
      OWN,
      '--budgets',
      '30,60',
      '--settings',
      '16-1-2,8-1-1',
      '--on',
      '16-1-2=b,8-1-1=a',
    );
    await until(() => client.output.stderr.includes('without this machine'));
    client.child.kill('SIGKILL');
    await killSupervisor(anneal);
    const id = /sweep (\S+) in/.exec(client.output.stderr)[1];
    for (const server of [a, b]) fs.writeFileSync(path.join(server.home, 'go'), '');
    const ends = ['st27_d3', 'st54_d6'].flatMap((end) => [
      endOf(a, id, `h8_d1_n1_${end}`),
      endOf(b, id, `h16_d1_n2_${end}`),
    ]);
    await until(() => ends.every((end) => fs.existsSync(end)));

    const { state, branches } = await anneal.json('sweep', 'show', 'sweep');
    expect([state, branches.map(({ setting, server }) => `${setting} ${server}`).sort()]).toEqual([
      'done',
      ['16-1-2 b', '16-1-2 b', '8-1-1 a', '8-1-1 a'],
    ]);

    // A later budget starts from the trunk's checkpoint at home, since the server has lost its own.
    fs.rmSync(sweepOn(b, id), { recursive: true });
    const [added] = (
      await anneal.json('sweep', 'run', '--out', 'sweep', '--budgets', 80, '--settings', '16-1-2')
    ).branches;
    const alone = await anneal.train('--steps', 80, '--schedule', 'wsd');
    expect(weightsOf(added.checkpoint)).toEqual(weightsOf(alone.checkpoint));

    await anneal.json('sweep', 'delete', 'sweep', '--yes');
    expect([a, b].map((server) => fs.existsSync(sweepOn(server, id)))).toEqual([false, false]);
  });

  test("spreads an external trainer's branches over the free GPUs as their checkpoints appear", async () => {
    const server = await preparedServer('a', { cards: [{}, {}] });
    const anneal = workspaceFor(server.entry);
    const project = path.join(server.home, 'project');
    const run = ['sweep', 'run', '--file', sweepFile(), '--out', 'sweep', '--on', 'a', '--dir', '~/project'];
    expect(await anneal.run(run)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`${project}, is not there`),
    });
    fs.mkdirSync(path.join(project, 'saved/h8_d1_n1'), { recursive: true });
    fs.writeFileSync(path.join(project, 'saved/h8_d1_n1/epoch_005.ckpt'), '5');
    expect((await anneal.run(run, '--decay-only')).stderr).toMatch(
      /a:.*has no branch checkpoint epoch_018.*It has epoch_005/,
    );

    fs.writeFileSync(path.join(project, 'hang-36'), '');
    await anneal.json(run, '--detach');
    const jobs = await until(() =>
      anneal.json('jobs').then((all) => all.some(({ state }) => state === 'done') && all),
    );
    expect(Object.fromEntries(jobs.map(({ name, state, gpu }) => [name, [state, gpu]]))).toEqual({
      h8_d1_n1_to_ep36: ['running', 0],
      h8_d1_n1_ep18_d2: ['done', 1],
      h8_d1_n1_ep36_d4: ['queued', null],
    });

    // Nothing that is done to a copy reaches the original's jobs, or its folder on the server.
    const { id } = await anneal.json('sweep', 'show', 'sweep');
    const [trainer] = readJson(project, 'pids');
    fs.cpSync(anneal.at('sweep'), anneal.at('copy'), { recursive: true });
    expect((await anneal.json('sweep', 'stop', 'copy', '--force')).state).toBe('interrupted');
    expect((await anneal.json('sweep', 'delete', 'copy', '--yes')).notes).toEqual([
      expect.stringContaining('belongs to the folder that this one was copied from'),
    ]);
    expect([isAlive(trainer), fs.existsSync(endOf(server, id, 'h8_d1_n1_ep18_d2'))]).toEqual([true, true]);

    // The original still owns them once it is on another disk.
    fs.cpSync(anneal.at('sweep'), anneal.at('moved'), { recursive: true });
    fs.rmSync(anneal.at('sweep'), { recursive: true });
    expect((await anneal.json('sweep', 'stop', 'moved')).state).toBe('stopped');
    expect(isAlive(trainer)).toBe(false);
    fs.rmSync(path.join(project, 'hang-36'));
    fs.writeFileSync(path.join(project, 'saved/h8_d1_n1/epoch_036.ckpt'), '');
    const { branches } = await anneal.json('sweep', 'resume', 'moved');
    const law = (epochs) => 2 + 30 / 8000 ** 0.3 + 90 / (1e6 * epochs) ** 0.25;
    expect(branches.map(({ val_loss }) => val_loss)).toEqual([law(20), law(40)]);

    // A copy that is given more to do does it in a folder of its own.
    const filesOfOriginal = () => fs.readdirSync(sweepOn(server, id), { recursive: true }).sort();
    const before = filesOfOriginal();
    fs.cpSync(anneal.at('moved'), anneal.at('copy'), { recursive: true });
    const grown = await anneal.json('sweep', 'run', '--out', 'copy', '--budgets', 30);
    expect(grown.branches.at(0).val_loss).toBe(law(30));
    await anneal.json('sweep', 'delete', 'copy', '--yes', '--unpulled');
    expect([fs.readdirSync(sweepOn(server, '')), filesOfOriginal()]).toEqual([[id], before]);

    // An edited key is read on the server, which is found under its new name.
    const listing = path.join(anneal.home, 'servers.json');
    fs.writeFileSync(listing, fs.readFileSync(listing, 'utf8').replace(/"name": ?"a"/, '"name": "b"'));
    const edited = sweepFile({
      params: '7k',
      tokens: { csv: '{out}/version_0/metrics.csv', column: 'epoch' },
    });
    expect((await anneal.json('sweep', 'run', '--file', edited, '--out', 'moved')).branches).toMatchObject(
      [20, 40].map((epochs) => ({ val_loss: law(epochs), params: 7000, tokens: 1 })),
    );

    const { stderr } = await anneal.run('sweep', 'delete', 'moved', '--yes');
    expect(stderr).toMatch(/never pulled stays in b:.*\(4 files/);
    expect(filesOfOriginal().filter((name) => /\.\w+$/.test(name))).toHaveLength(4);
  });

  test('goes through Slurm as jobs with dependencies', async () => {
    const slurm = await startSlurm();
    const server = await preparedServer('login', { cards: null, environment: slurm.environment });
    const anneal = workspaceFor({
      ...server.entry,
      slurm: { partition: 'gpu', cpus: 2, options: ['--hold'] },
    });
    const { id, branches } = await anneal.json(
      OWN,
      '--budgets',
      '30,60',
      '--settings',
      '16-1-2',
      '--on',
      'login',
      '--detach',
    );
    const queue = slurm.run('squeue', '-h', '-S', 'i', '-o', '%i %E').split('\n');
    expect(queue.map((row) => row.replace('(unfulfilled)', ''))).toEqual([
      '1 (null)',
      '2 afterok:1',
      '3 afterok:1',
      '4 afterok:3',
    ]);
    expect(slurm.run('squeue', '-h', '-o', '%m')).toMatch(/^(1\d{3}M\n?){4}$/);
    await killSupervisor(anneal);
    slurm.run('scontrol', 'release', '1,2,3,4');
    await until(() => branches.every(({ tag }) => fs.existsSync(endOf(server, id, tag))));
    const report = await anneal.json('sweep', 'show', 'sweep');
    expect(report.state).toBe('done');
    expect(report.branches[1].val_loss).toBeLessThan(report.branches[0].val_loss);

    // Another trainer's code goes along, and a branch that fails does not stop the other.
    const code = scratch({ 'fail-20': '' });
    const gpus = labWorkspace([{ ...server.entry, slurm: {} }]);
    const { status, stdout } = await gpus.run(
      'sweep',
      'run',
      '--file',
      sweepFile(),
      '--on',
      'auto',
      '--sync',
      code,
      '--json',
    );
    expect([status, JSON.parse(stdout).branches.map(({ state }) => state)]).toEqual([1, ['failed', 'done']]);
  });
});
