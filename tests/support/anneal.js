/** Runs the built command as a user would, in a workspace of its own. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { isActive } from '../../core/jobs/store/job-state.ts';
import { listJobs } from '../../core/jobs/store/registry.ts';
import { jobStatus } from '../../core/jobs/store/state.ts';
import { connect } from '../../core/rpc/client.ts';
import { onCleanUp, readJson, scratch } from './scratch.js';

export const ROOT = path.resolve(import.meta.dirname, '../..');

/** A model small enough that starting the process is most of the time. */
export const TINY =
  '--n-layer 1 --n-head 2 --n-embd 16 --block-size 16 --batch-size 4 --warmup 5 --lr 0.01 --eval-iters 2'.split(
    ' ',
  );

export const TEXT = Array.from(
  { length: 400 },
  (_, i) => `Smith ${i % 7} lets the ${['iron', 'steel', 'glass'][i % 3]} cool slowly.\n`,
).join('');

/** Rests after each look for twice as long as it took, which leaves the cores to what is awaited. */
export async function until(condition, what = String(condition)) {
  for (const deadline = Date.now() + 120_000; Date.now() < deadline;) {
    const began = Date.now();
    const value = await condition();
    if (value) return value;
    await sleep(Math.min(10 + 2 * (Date.now() - began), 1000));
  }
  throw new Error(`Waited in vain for ${what}`);
}

/** The jobs of a workspace as this process reads them, which costs a hundredth of `anneal jobs`. */
function jobsIn(home) {
  const own = process.env.ANNEAL_HOME;
  process.env.ANNEAL_HOME = home;
  try {
    return listJobs().map(jobStatus);
  } finally {
    if (own === undefined) delete process.env.ANNEAL_HOME;
    else process.env.ANNEAL_HOME = own;
  }
}

export function workspace(environment = {}, command = [process.execPath, path.join(ROOT, 'bin/anneal.js')]) {
  const cwd = scratch({ 'text.txt': TEXT });
  const home = environment.ANNEAL_HOME || path.join(cwd, 'home');
  const env = { ...process.env, ANNEAL_HOME: home, ...environment };
  const children = [];

  function start(...args) {
    const child = spawn(command[0], [...command.slice(1), ...args.flat().map(String)], {
      cwd,
      env,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'])
      child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
    children.push(child);
    return { child, output, ended: once(child, 'close').then(([status]) => ({ status, ...output })) };
  }
  const run = (...args) => start(...args).ended;
  async function json(...args) {
    const { status, stdout, stderr } = await run(...args, '--json');
    if (status !== 0) throw new Error(`anneal ${args.flat().join(' ')} ended with ${status}:\n${stderr}`);
    return JSON.parse(stdout);
  }

  const job = async (id) => (await json('jobs')).find((each) => each.id === id);

  onCleanUp(async () => {
    for (const child of children) child.kill('SIGKILL');
    if (!jobsIn(home).some(({ state }) => isActive(state))) return;
    const active = (await json('jobs')).filter(({ state }) => ['queued', 'running'].includes(state));
    for (const { id } of active.reverse()) await run('stop', id, '--force');
  });

  return {
    cwd,
    home,
    env,
    start,
    run,
    json,
    at: (...parts) => path.join(cwd, ...parts),
    train: (...args) => json('train', '--data', 'text.txt', TINY, ...args),
    job,
    stateOf: async (id) => (await job(id)).state,
    /** Waits until the job is in one of these states. */
    reaches(id, ...states) {
      const isThere = (each) => each.id === id && states.includes(each.state);
      let askedAt = 0;
      return until(async () => {
        // The command also wakes a supervisor and polls servers, so it is run now and then whatever the folder says.
        if (Date.now() - askedAt < 2000 && !jobsIn(home).some(isThere)) return false;
        const found = (await json('jobs')).find(isThere);
        askedAt = Date.now();
        return found;
      }, `${id} to be ${states}`);
    },
    async serve() {
      const server = start('serve');
      await until(() => server.output.stdout.includes('\n'));
      return { ...server, url: server.output.stdout.split('\n')[0] };
    },
  };
}

export function isAlive(pid) {
  try {
    return !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

export const attemptFile = (run, attempt, name) => path.join(run, 'attempts', String(attempt), name);
export const workerPid = (run, attempt) => readJson(attemptFile(run, attempt, 'process.json')).pid;
export const weightsOf = (checkpoint) => fs.readFileSync(path.join(checkpoint, 'model.safetensors'));

export function readRows(file) {
  const lines = fs.existsSync(file) ? fs.readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line)).filter((row) => row.step);
}

export const stepReached = (run, attempt) =>
  readRows(attemptFile(run, attempt, 'metrics.jsonl')).at(-1)?.step ?? 0;

/** Suspends a run's worker once it is past `step`, so that a short run cannot end while the test acts on it. */
export async function pausedAfter(run, attempt, step) {
  await until(() => stepReached(run, attempt) > step);
  const pid = workerPid(run, attempt);
  process.kill(pid, 'SIGSTOP');
  const resume = () => process.kill(pid, 'SIGCONT');
  const resumeToStop = () => until(() => fs.existsSync(attemptFile(run, attempt, 'stop'))).then(resume);
  return { pid, resume, resumeToStop };
}

/** A web server on loopback with the given content by path. */
export async function localServer(files) {
  const requests = [];
  const server = http.createServer(({ url }, response) => {
    requests.push(url);
    response.statusCode = url in files ? 200 : 404;
    response.end(files[url]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onCleanUp(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

/** A folder of executable scripts, to put on the PATH in place of programs that cannot be had. */
export function standIns(scripts) {
  const folder = scratch();
  for (const [name, body] of Object.entries(scripts))
    fs.writeFileSync(path.join(folder, name), `#!/bin/bash\n${body}\n`, { mode: 0o755 });
  return folder;
}

/** Calls a served host as its page does. */
export async function hostAt(address) {
  const { host, searchParams } = new URL(address);
  const socket = new WebSocket(`ws://${host}/${searchParams.get('token')}/socket`);
  await once(socket, 'open');
  onCleanUp(() => socket.terminate());
  return connect({
    send: (message) => socket.send(message),
    onMessage: (listener) => socket.on('message', (data) => listener(String(data))),
    onClose: (listener) => socket.on('close', () => listener()),
  });
}
