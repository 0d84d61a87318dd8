/** `anneal gpus` on 32 servers, against its observation window. They are real sshds here, with stand-in GPUs. */
import fs from 'node:fs';
import path from 'node:path';
import type { ServerView } from '../core/servers/probe/status.ts';
import { appPath } from '../core/system/paths.ts';
import { median } from '../core/system/statistics.ts';
import { gpuTools } from '../tests/support/gpu-tools.js';
import { findProgram } from '../tests/support/programs.js';
import { startSshd } from '../tests/support/sshd.js';
import { run, scratch } from './harness.ts';

const SERVERS = 32;
const WINDOW_SEC = 3;
const ALLOWANCE_SEC = 2;
const ROUNDS = 5;

export async function benchProbe(): Promise<void> {
  if (!findProgram('sshd')) return console.log('probe: skipped, for want of sshd (openssh-server).');
  const daemons = [];
  try {
    for (let at = 0; at < SERVERS; at++) {
      const sshd = await startSshd(path.join(scratch, `server-${at}`));
      daemons.push(sshd);
      const working = { memory: 40_000, utilization: 90, processes: [{ pid: process.pid }] };
      gpuTools(sshd.bin).show([...Array<typeof working>(7).fill(working), {}]);
    }
    const file = path.join(scratch, 'servers.json');
    const servers = daemons.map(({ address }, at) => ({ name: `gpu${at}`, ...address }));
    fs.writeFileSync(file, JSON.stringify({ threshold: { observe_sec: WINDOW_SEC }, servers }));

    const samples: number[] = [];
    async function timed(workspace: string): Promise<number> {
      const env = { ...process.env, ANNEAL_HOME: workspace, HOME: scratch, SSH_AUTH_SOCK: '' };
      const args = [appPath('bin', 'anneal.js'), 'gpus', '--servers', file, '--json'];
      const began = performance.now();
      const { stdout } = await run(process.execPath, args, { env });
      const seconds = (performance.now() - began) / 1000;
      const views = (JSON.parse(stdout) as { servers: ServerView[] }).servers;
      const failed = views.find(({ gpus }) => gpus[7]?.state !== 'unused');
      if (failed) throw new Error(`${failed.name} was not read: ${failed.error}`);
      samples.push(...views.map(({ gpus }) => gpus[0].samples.length));
      return seconds;
    }

    const times = {
      'Starting the supervisor and logging in': [] as number[],
      'Logged in already': [] as number[],
    };
    for (let round = 0; round < ROUNDS; round++)
      for (const each of Object.values(times))
        each.push(await timed(path.join(scratch, `workspace-${round}`)));
    console.log(
      `Probing ${SERVERS} servers of 8 GPUs for ${WINDOW_SEC} s; the target is ${WINDOW_SEC + ALLOWANCE_SEC} s.`,
    );
    for (const [label, each] of Object.entries(times)) {
      const range = `${Math.min(...each).toFixed(2)} to ${Math.max(...each).toFixed(2)}`;
      console.log(`  ${label}: ${median(each).toFixed(2)} s (${range} in ${ROUNDS} rounds)`);
    }
    console.log(`  Samples of a card: ${median(samples)} (${Math.min(...samples)} at the least)`);
  } finally {
    await Promise.all(daemons.map((sshd) => sshd.stop()));
  }
}
