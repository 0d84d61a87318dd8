/**
 * From `anneal train --on` to the first step, and from a script's write to its curve, on a prepared server: a real sshd
 * and tmux here, with a stand-in GPU.
 */
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { readTextIfPresent } from '../core/system/files.ts';
import { appPath, runtimeRoot } from '../core/system/paths.ts';
import { median } from '../core/system/statistics.ts';
import { gpuTools } from '../tests/support/gpu-tools.js';
import { findProgram } from '../tests/support/programs.js';
import { startSshd } from '../tests/support/sshd.js';
import { benchLiveCurves } from './live-curves.ts';
import { run, scratch } from './harness.ts';

const TARGET_SEC = 10;
const ROUNDS = 5;

export async function benchLaunch(): Promise<void> {
  if (!findProgram('sshd')) return console.log('launch: skipped, for want of sshd (openssh-server).');
  const sshd = await startSshd(path.join(scratch, 'server'), {
    environment: { ANNEAL_RUNTIME: runtimeRoot() },
  });
  try {
    gpuTools(sshd.bin).show([{}]);
    const [servers, text] = ['servers.json', 'text.txt'].map((name) => path.join(scratch, name));
    fs.writeFileSync(servers, JSON.stringify({ servers: [{ name: 'gpu', ...sshd.address }] }));
    fs.writeFileSync(
      text,
      Array.from({ length: 30_000 }, (_, at) => `Line ${at} of a text of one megabyte.\n`).join(''),
    );

    /** Each time in a new workspace, so that it includes the supervisor's start and the login. */
    async function timed(command: string[], file: string, sign: string): Promise<number> {
      const home = fs.mkdtempSync(path.join(scratch, 'workspace-'));
      const env = { ...process.env, ANNEAL_HOME: home, HOME: scratch, SSH_AUTH_SOCK: '' };
      const anneal = (...args: string[]) =>
        run(process.execPath, [appPath('bin', 'anneal.js'), ...args], { env });
      const began = performance.now();
      const id = (await anneal(...command)).stdout.trim();
      const folder = command.includes('--servers') ? path.join(sshd.home, 'anneal') : home;
      while (!readTextIfPresent(path.join(folder, 'jobs', id, 'attempts', '1', file))?.includes(sign)) {
        if (performance.now() - began > 120_000) throw new Error(`The job ${id} did not start.`);
        await sleep(10);
      }
      const seconds = (performance.now() - began) / 1000;
      await anneal('stop', id, '--force');
      return seconds;
    }

    const train = ['train', '--data', text, '--device', 'cpu', '--detach'];
    const there = ['--servers', servers, '--server', 'gpu'];
    const cases = {
      'A run on this machine, to its first step': () => timed(train, 'progress.json', '"training"'),
      "A run on the server's CPU, to its first step": () =>
        timed([...train, ...there, '--upload'], 'progress.json', '"training"'),
      'A command on a GPU that is observed for 3 s, to its first line': () =>
        timed(['launch', '--name', 'bench', ...there, '--', 'echo', 'begun'], 'log.txt', 'begun'),
    };
    const times = Object.values(cases).map((): number[] => []);
    for (let round = 0; round < ROUNDS; round++)
      for (const [at, measure] of Object.values(cases).entries()) times[at].push(await measure());
    console.log(`Launching on a prepared server; the target is ${TARGET_SEC} s.`);
    for (const [at, label] of Object.keys(cases).entries())
      console.log(
        `  ${label}: ${median(times[at]).toFixed(2)} s, ${(median(times[at]) / TARGET_SEC).toFixed(2)} of the target`,
      );
    await benchLiveCurves(servers, sshd.home);
  } finally {
    await sshd.stop();
  }
}
