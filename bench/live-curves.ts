/** From a point's write on a server to `series.curves` returning it, in a host that lists the runs as the window does. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import type { Call } from '../core/api/api.ts';
import { connect } from '../core/rpc/client.ts';
import { appPath } from '../core/system/paths.ts';
import { median } from '../core/system/statistics.ts';
import { run, scratch } from './harness.ts';

const TARGET_SEC = 2;
const POINTS = 60;
const ASK_MS = 25;
const SOURCES = { line: '$ANNEAL_METRICS', row: "Lightning's metrics.csv" };

/** Each value is the time of its write. The pause shares no period with the polls. */
const SCRIPT = `echo step,row >"$ANNEAL_OUT/metrics.csv"
until [ -e ~/go ]; do sleep 0.1; done
for step in $(seq ${POINTS}); do
  echo "{\\"step\\": $step, \\"line\\": $(date +%s.%N)}" >>"$ANNEAL_METRICS"
  echo "$step,$(date +%s.%N)" >>"$ANNEAL_OUT/metrics.csv"
  sleep 0.37
done
sleep 60`;

async function hostAt(address: string): Promise<Call> {
  const { host, searchParams } = new URL(address);
  const socket = new WebSocket(`ws://${host}/${searchParams.get('token')}/socket`);
  await once(socket, 'open');
  return connect({
    send: (message) => socket.send(message),
    onMessage: (listener) => void socket.on('message', (data: Buffer) => listener(data.toString())),
    onClose: (listener) => void socket.on('close', () => listener()),
  });
}

/** `serverHome` is on this machine, so both have one clock. */
export async function benchLiveCurves(servers: string, serverHome: string): Promise<void> {
  const home = fs.mkdtempSync(path.join(scratch, 'workspace-'));
  const env = { ...process.env, ANNEAL_HOME: home, HOME: scratch, SSH_AUTH_SOCK: '' };
  const program = appPath('bin', 'anneal.js');
  const anneal = (...args: string[]) => run(process.execPath, [program, ...args], { env });
  const launch = ['launch', '--name', 'curves', '--servers', servers, '--wait'];
  const id = (await anneal(...launch, '--', 'sh', '-c', SCRIPT)).stdout.trim();
  const host = spawn(process.execPath, [program, 'serve'], { env, stdio: ['ignore', 'pipe', 'ignore'] });
  try {
    const call = await hostAt(String(await once(host.stdout, 'data')).split('\n')[0]);
    call('runs.watch', {}, { emit() {} }).catch(() => {});
    const names = Object.keys(SOURCES);
    const curves = () => call('series.curves', { ids: [id], names, points: 1000 });
    await curves();
    const deadline = Date.now() + 120_000;
    while (!fs.existsSync(path.join(home, 'jobs', id, 'copied-logs')) && Date.now() < deadline)
      await sleep(100);
    fs.writeFileSync(path.join(serverHome, 'go'), '');

    const delays = names.map((): number[] => []);
    for (; delays.some(({ length }) => length < POINTS); await sleep(ASK_MS)) {
      if (Date.now() > deadline) throw new Error(`The points of the job ${id} did not arrive.`);
      (await curves()).forEach(({ y }, at) => {
        for (const written of y.slice(delays[at].length)) delays[at].push(Date.now() / 1000 - written);
      });
    }
    console.log(
      `From a write on the server to its curve, of ${POINTS} points; the target is ${TARGET_SEC} s.`,
    );
    Object.values(SOURCES).forEach((label, at) => {
      const [middle, most] = [median(delays[at]), Math.max(...delays[at])];
      console.log(
        `  ${label}: median ${middle.toFixed(2)} s, at most ${most.toFixed(2)} s, ${(most / TARGET_SEC).toFixed(2)} of the target`,
      );
    });
  } finally {
    host.kill();
    await anneal('stop', id, '--force');
  }
}
