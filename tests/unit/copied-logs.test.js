/** Copies of the files that a job writes on a server. The server is this machine's bash. */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { beforeEach, describe, expect, test } from 'vitest';
import { deleteJob } from '../../core/jobs/deletion.ts';
import { readCopyNotes } from '../../core/jobs/store/copy-notes.ts';
import { jobFiles, writeExit } from '../../core/jobs/store/folder.ts';
import { applyAnswer, copyCommand } from '../../core/launch/monitor/copies.ts';
import { chooseLogs, searchLogs } from '../../core/launch/monitor/find-logs.ts';
import { LogCopier } from '../../core/launch/monitor/log-copier.ts';
import { remoteShell, serverScript } from '../../core/launch/transfer/remote-shell.ts';
import { bashWord } from '../../core/servers/transport/shell.ts';
import { localShell } from '../../core/servers/transport/local.ts';
import { DONE, filesIn, makeJob, plant } from '../support/job-folders.js';
import { repeats } from '../support/quick.js';
import { scratch } from '../support/scratch.js';

const onLinux = describe.runIf(process.platform === 'linux');
const shellWith = (environment) =>
  remoteShell({ shell: async () => localShell('a', { ...process.env, ...environment }) }, { name: 'a' }, {});
const shell = shellWith({});

onLinux('a copy', () => {
  function newCopy(mostBytes = 1e9) {
    const folder = scratch();
    const [source, target] = ['source', 'target'].map((name) => path.join(folder, name));
    const copy = { source, target, staging: folder, mostBytes };
    const stamps = new Map();
    function ask(pageBytes = 20_000) {
      const script = `${serverScript('copy')}\nCOPY_PAGE=${pageBytes}\n${copyCommand('it', copy, stamps)}`;
      return /^it (.*)/.exec(execFileSync('bash', ['-c', script], { encoding: 'utf8' }))?.[1];
    }
    return { ...copy, stamps, ask, round: () => applyAnswer(copy, ask(), stamps) };
  }
  const read = (file) => (fs.existsSync(file) ? fs.readFileSync(file, 'latin1') : '');

  test('ends up equal, and is never a mix, through appends, rewrites, lost answers and restarts', () => {
    const write = fc.record({
      flag: fc.constantFrom('a', 'a', 'w'),
      lines: fc.integer({ min: 1, max: 5000 }),
    });
    const step = fc.tuple(write, fc.constantFrom('copied', 'copied', 'lost', 'restarted'));
    fc.assert(
      fc.property(fc.array(step, { minLength: 3, maxLength: 5 }), (steps) => {
        const { source, target, stamps, ask, round } = newCopy();
        const states = [''];
        steps.forEach(([{ flag, lines }, fate], at) => {
          fs.writeFileSync(source, Array.from({ length: lines }, (_, line) => `${at} ${line}\n`).join(''), {
            flag,
          });
          states.push(read(source));
          if (fate === 'restarted') stamps.clear();
          if (fate === 'lost') ask();
          else round();
          expect(states.some((state) => state.startsWith(read(target)))).toBe(true);
        });
        while (round().hasMore);
        expect(read(target) === read(source)).toBe(true);
        expect(ask()).toBeUndefined();
      }),
      { numRuns: repeats(5, 300) },
    );
  });

  test('takes only what is new, stands while the file is empty, and is replaced whole at a new header', () => {
    const { source, target, ask, round } = newCopy();
    const rows = '1,2\n'.repeat(9000);
    fs.writeFileSync(source, `step,a\n${rows}`);
    while (round().hasMore);
    fs.appendFileSync(source, '3,4');
    expect(ask()).toMatch(new RegExp(` 36007 ${btoa('3,4')}$`));
    expect(round()).toMatchObject({ wasRewritten: false });
    const before = read(source);
    for (const content of ['', `step,b\n${rows}3,4`]) {
      fs.writeFileSync(source, content);
      round();
      expect(read(target) === before).toBe(true);
    }
    expect(round()).toMatchObject({ wasRewritten: true });
    expect(read(target) === read(source)).toBe(true);
  });

  test('ends at its limit', () => {
    const { source, target, round } = newCopy(4);
    for (const text of ['abcdef', 'g']) {
      fs.appendFileSync(source, text);
      expect([round().isTooLarge, read(target)]).toEqual([true, 'abcd']);
    }
  });
});

onLinux("other tools' logs", () => {
  let work, there, shared;
  beforeEach(() => {
    [work, shared] = [scratch(), scratch()];
    there = path.join(work, 'jobs/a');
  });
  async function started({ cwd = shared, logs, before = {} } = {}) {
    plant(there, { 'attempts/1/command.sh': `cwd=${bashWord(cwd)} named=yes`, ...before });
    for (const name of Object.keys(before)) fs.utimesSync(path.resolve(there, name), 1000, 1000);
    plant(there, { 'attempts/1/began': '' });
    const entry = await makeJob(path.join(scratch(), 'job'), { kind: 'command', task: { logs }, exit: null });
    return { ...entry, attempt: 1, placement: { server: { name: 'a' }, work, folder: there } };
  }
  async function copied(job, through = shell) {
    await new LogCopier().complete(through, job);
    return filesIn(jobFiles(job.folder).copiedLogs);
  }

  test('are copied under any name, but no other file, link or pipe is; and they go with the job', async () => {
    const job = await started();
    const logs = { "it's $(a)\n é/events.out.tfevents.1": 'e', '-x/version_0/metrics.csv': 'm' };
    plant(shared, { 'runs/metrics.csv': 'not its own' });
    plant(`${there}/output`, { ...logs, 'model.pt': 'w', '.git/metrics.csv': 'g', 'tfevents.zip': 'z' });
    fs.symlinkSync(shared, `${there}/output/link`);
    execFileSync('mkfifo', [`${there}/output/metrics.csv`]);
    fs.writeFileSync(Buffer.from(`${there}/output/é.tfevents.1`, 'latin1'), 'l');
    expect(await copied(job)).toEqual({ ...logs, 'é.tfevents.1': 'l' });
    expect(readCopyNotes(job.folder)).toEqual([]);
    writeExit(job.folder, 1, DONE);
    expect(await deleteJob(job, [])).toEqual([]);
    expect(fs.existsSync(job.folder)).toBe(false);
  });

  test('count among copied code, and in a named folder, only if they were written since the start', async () => {
    const before = { 'output/runs/old/metrics.csv': 'old' };
    const job = await started({ cwd: `${there}/output`, logs: '~/tb', before });
    plant(shared, { 'tb/old/metrics.csv': 'old', 'tb/new/metrics.csv': 'named' });
    fs.utimesSync(`${shared}/tb/old/metrics.csv`, 1000, 1000);
    plant(there, { 'output/runs/new/metrics.csv': 'own' });
    expect(await copied(job, shellWith({ HOME: shared }))).toEqual({
      'runs/new/metrics.csv': 'own',
      'tb/new/metrics.csv': 'named',
    });
  });

  test('are not taken twice, or from other jobs, when the named folder holds the work folder', async () => {
    there = path.join((work = path.join(shared, 'anneal')), 'jobs/a');
    const job = await started({ logs: '.' });
    plant(work, { 'jobs/a/output/metrics.csv': 'own', 'jobs/b/output/metrics.csv': 'other' });
    expect(await copied(job)).toEqual({ 'metrics.csv': 'own' });
  });

  test("come from the folder that a sweep's worker names, and what cannot be copied is noted", async () => {
    const job = await started({ logs: 'absent', before: { 'log-folder': '../trunk\n' } });
    plant(work, { 'jobs/trunk/metrics.csv': 'trunk', 'jobs/a/output/a/metrics.csv': 'not this' });
    fs.writeFileSync(Buffer.from(`${work}/jobs/trunk/${'é'.repeat(200)}.tfevents`, 'latin1'), 'long');
    expect(await copied(job)).toEqual({ 'metrics.csv': 'trunk' });
    expect(readCopyNotes(job.folder)).toEqual([
      expect.stringContaining(`has no folder ${shared}/absent`),
      expect.stringContaining('cannot have a file of that name'),
    ]);
  });

  test("keep the newest checkpoint's state, and the one before it in case that is half written", async () => {
    const job = await started();
    let copies;
    for (const steps of [[5, 9], [10], [200]]) {
      for (const step of steps) plant(there, { [`output/checkpoint-${step}/trainer_state.json`]: `${step}` });
      copies = Object.values(await copied(job));
      expect(copies).not.toContain('5');
    }
    expect(copies).toEqual(['10', '200']);
    const again = path.join(there, 'output/checkpoint-5/trainer_state.json');
    fs.writeFileSync(again, 'a second run');
    fs.utimesSync(again, new Date(), new Date(Date.now() + 60_000));
    expect(Object.values(await copied(job))).toContain('a second run');
  });

  test('are limited in count and bytes, the newest first, with a note', async () => {
    const job = await started();
    for (const at of [1, 2, 3]) {
      plant(there, { [`output/${at}/metrics.csv`]: '12345' });
      fs.utimesSync(`${there}/output/${at}/metrics.csv`, at, at);
    }
    const [search] = await searchLogs(shell, [job]);
    for (const limits of [
      { files: 2, bytes: 99 },
      { files: 9, bytes: 8 },
    ]) {
      const { chosen, notes } = chooseLogs(job, search, limits);
      expect(chosen.map(({ name, mostBytes }) => [name, mostBytes])).toEqual([
        ['3/metrics.csv', limits.bytes],
        ['2/metrics.csv', limits.bytes - 5],
      ]);
      expect(notes).toEqual([expect.stringContaining(`at most ${limits.files} files and ${limits.bytes} B`)]);
    }
  });

  test('lead nowhere but into their folder, whatever a search prints, and one that is cut short is noted', async () => {
    const job = await started();
    const bin = scratch();
    const names = ['../../metrics.csv/', '/metrics.csv/', 'whole/metrics.csv/', 'cut/metrics.csv'];
    const script = `#!/bin/bash\nprintf 'file 1-1-1.0 %s\\0' ${names.join(' ')}; exit 137`;
    fs.writeFileSync(path.join(bin, 'find'), script, { mode: 0o755 });
    fs.mkdirSync(`${there}/output`);
    const [search] = await searchLogs(shellWith({ PATH: `${bin}:${process.env.PATH}` }), [job]);
    const { chosen, notes } = chooseLogs(job, search);
    expect(chosen.map(({ name }) => name)).toEqual(['whole/metrics.csv']);
    expect(notes).toEqual([expect.stringContaining('too large or too slow to search')]);
  });

  test("are not taken for complete while the job's folder is away", async () => {
    const job = await started();
    fs.renameSync(there, `${there}-away`);
    await expect(copied(job)).rejects.toMatchObject({ code: 'no-job-folder' });
  });
});
