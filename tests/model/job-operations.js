/**
 * What a user does with runs, sweeps and commands. Each operation acts on the real workspace and on the model, and says
 * what it did, or returns nothing if there is nothing to do it to.
 */
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { lastAttempt } from '../../core/jobs/store/folder.ts';
import { isActive } from '../../core/jobs/store/job-state.ts';
import { jobRegistry } from '../../core/jobs/store/registry.ts';
import { jobStatus } from '../../core/jobs/store/state.ts';
import { listFolder, readTextIfPresent, remove } from '../../core/system/files.ts';
import { checkpointFolder, savedSteps } from '../../core/train/run/checkpoints.ts';
import { CLEANUP_KIND_NAMES } from '../../core/workspace/cleanup-kinds.ts';
import { until, workerPid } from '../support/anneal.js';
import { damage } from '../support/released.js';
import { isUnder } from './world.js';

const MODEL = { nLayer: 1, nHead: 1, nEmbd: 8, blockSize: 8, batchSize: 1, warmup: 1, evalIters: 1, keep: 2 };
const NAMES = [
  'notes.md',
  'plot.png',
  'figures/loss.svg',
  '.staging-notes',
  'step-5.txt',
  'model.gguf',
  'é 1',
];

const running = (world, kind) =>
  world.works.filter((w) => w.state === 'running' && (!kind || w.kind === kind));
const inside = (world, folder) => world.works.filter((work) => isUnder(work.folder, folder));
const isBusy = (world, folder) => inside(world, folder).some(({ state }) => state === 'running');
const named = (world, { kind, folder }) => `the ${kind} ${path.relative(world.root, folder)}`;

function foldersUnder(folder) {
  const entries = fs.readdirSync(folder, { withFileTypes: true });
  const inner = entries.filter((entry) => entry.isDirectory() && !entry.name.startsWith('.'));
  return [folder, ...inner.flatMap(({ name }) => foldersUnder(path.join(folder, name)))];
}

function plant(world) {
  const tops = ['uploads', 'models', 'cache', 'benchmarks'].map((name) => path.join(world.home, name));
  const top = world.pick([...world.works, ...world.works].map(({ folder }) => folder).concat(tops));
  const file = path.join(fs.existsSync(top) ? world.pick(foldersUnder(top)) : top, world.pick(NAMES));
  return path.relative(world.root, world.plant(file));
}

async function ended(world, work) {
  await until(async () => {
    if (work.kind === 'command') await world.call('launches.reconnect', { id: work.id });
    return !isActive(jobStatus(work).state);
  });
  work.state = jobStatus(work).state === 'done' ? 'done' : 'ended';
  if (work.kind === 'run') work.step = savedSteps(work.folder)[0];
}

/** The worker is paused wherever it is, be that in the middle of a save. It still holds its job, and takes no CPU. */
async function underWay(world, work) {
  await until(() => savedSteps(work.folder)[0] > (work.step ?? 0) || !isActive(jobStatus(work).state));
  Object.assign(work, { state: 'running', pid: workerPid(work.folder, lastAttempt(work.folder)) });
  assert.equal(jobStatus(work).problem, null);
  process.kill(work.pid, 'SIGSTOP');
  work.step = savedSteps(work.folder)[0];
}

export async function stop(world, work = world.pick(running(world))) {
  if (!work) return;
  await world.call('jobs.stop', { id: work.id });
  if (work.kind === 'run') process.kill(work.pid, 'SIGCONT');
  await ended(world, work);
  return named(world, work);
}

export async function kill(world, work = world.pick(running(world))) {
  if (!work) return;
  if (world.chance(0.5)) process.kill(work.pid, 'SIGKILL');
  else await world.call('jobs.stop', { id: work.id, force: true });
  await ended(world, work);
  return named(world, work);
}

/** A machine's CPU takes one job at a time. */
async function makeRoom(world, kind = 'run') {
  for (const work of running(world, kind)) await world.pick([stop, kill])(world, work);
}

async function start(world) {
  await makeRoom(world);
  const parents = [world.at('drive'), world.at('runs'), world.pick(world.works)?.folder ?? world.root];
  const out = world.chance(0.3) ? undefined : path.join(world.pick(parents), world.fresh('run'));
  if (out && world.chance(0.5)) world.plant(path.join(out, 'idea.md'));
  const isLong = world.chance(0.6);
  const settings = { ...MODEL, steps: isLong ? 1e6 : 15, saveInterval: 5, evalInterval: 5 };
  const work = { kind: 'run', ...(await world.call('runs.start', { data: [world.text], out, settings })) };
  world.works.push(Object.assign(work, { isLong }));
  await (isLong ? underWay : ended)(world, work);
  assert.equal(work.state, isLong ? 'running' : 'done');
  return `${named(world, work)}, which is ${work.state}`;
}

async function resume(world) {
  const work = world.pick(world.works.filter(({ kind, state }) => kind === 'run' && state === 'ended'));
  if (!work) return;
  await makeRoom(world);
  await world.call('runs.resume', { folder: work.folder });
  await (work.isLong ? underWay : ended)(world, work);
  assert.equal(work.state, work.isLong ? 'running' : 'done');
  return named(world, work);
}

function writeOnServer(world, work) {
  const [name, content] = [world.pick(['a.txt', 'logs/b.txt', world.fresh('more')]), world.fresh('output')];
  fs.mkdirSync(path.dirname(path.join(work.remote, name)), { recursive: true });
  fs.writeFileSync(path.join(work.remote, name), content);
  work.output.set(name, content);
  world.unpulled.set(path.join(work.remote, name), content);
}

/** A command that says where it is, and then waits. The test writes its output for it. */
async function launch(world) {
  await makeRoom(world, 'command');
  const [name, told] = [world.fresh('command'), world.at(world.fresh('told'))];
  const script = 'echo "$$ $ANNEAL_OUT" > "$1"; exec sleep 600';
  const request = { name, argv: ['sh', '-c', script, '-', told], where: { on: 'a' }, cpu: true };
  const entry = await world.call('launches.start', request);
  await world.call('launches.handOver', { id: entry.id });
  const [, pid, remote] = await until(() => /^(\d+) (.+)\n/.exec(readTextIfPresent(told) ?? ''));
  const work = { kind: 'command', ...entry, state: 'running', pid: Number(pid), remote };
  world.works.push(Object.assign(work, { output: new Map(), pulled: new Map() }));
  writeOnServer(world, work);
  await until(() => jobStatus(work).state === 'running');
  return named(world, work);
}

async function pull(world) {
  const work = world.pick(world.works.filter(({ kind, isCopy }) => kind === 'command' && !isCopy));
  if (!work) return launch(world);
  if (world.chance(0.6)) writeOnServer(world, work);
  await world.call('launches.pull', { id: work.id });
  for (const [name, content] of work.output) {
    if (world.planted.has(path.join(work.folder, 'output', name))) continue;
    work.pulled.set(name, content);
    world.unpulled.delete(path.join(work.remote, name));
  }
  const edited = world.chance(0.5) && world.pick([...work.pulled.keys()]);
  if (edited && work.pulled.delete(edited)) world.plant(path.join(work.folder, 'output', edited));
  if (world.chance(0.4)) writeOnServer(world, work);
  return named(world, work) + (edited ? `, and then ${edited} is edited` : '');
}

/** As `cp -a` does, as `cp -r` does, or as a move to another disk does before it deletes the original. */
const copyTree = (world, from, to) =>
  fs.cpSync(from, to, { recursive: true, preserveTimestamps: world.chance(0.5) });

/** Lists the works that lie under `to` now, and carries what the model knows under `from` over. */
async function arrive(world, from, to, isCopy) {
  const there = (file) => to + file.slice(from.length);
  for (const [file, content] of [...world.planted].filter(([each]) => isUnder(each, from))) {
    world.planted.set(there(file), content);
    if (!isCopy) world.planted.delete(file);
  }
  for (const original of inside(world, from)) {
    const work = isCopy ? { ...original, isCopy, pulled: new Map(original.pulled) } : original;
    work.folder = there(work.folder);
    if (work.state === 'running') work.state = 'ended';
    if (isCopy) world.works.push(work);
    const { folder } = work;
    const [entry] =
      work.kind === 'sweep'
        ? [await world.call('sweeps.open', { folder })]
        : await jobRegistry.register([folder]);
    work.id = entry.id;
  }
}

function destination(world, { kind }) {
  const inWorkspace = path.join(world.home, kind === 'sweep' ? 'sweeps' : 'jobs');
  const parent = world.pick([world.at('drive'), world.at('runs'), inWorkspace]);
  fs.mkdirSync(parent, { recursive: true });
  return path.join(parent, world.fresh(kind));
}

async function copy(world) {
  const work = world.pick([...world.works, ...running(world)]);
  if (!work) return;
  const to = destination(world, work);
  copyTree(world, work.folder, to);
  await arrive(world, work.folder, to, true);
  return `${named(world, work)} to ${path.relative(world.root, to)}`;
}

async function move(world) {
  const work = world.pick(world.works.filter(({ folder }) => !isBusy(world, folder)));
  if (!work) return;
  const [from, to, what] = [work.folder, destination(world, work), named(world, work)];
  const isRenamed = world.chance(0.5);
  if (isRenamed) fs.renameSync(from, to);
  else copyTree(world, from, to);
  remove(from);
  await arrive(world, from, to, false);
  return `${what} to ${path.relative(world.root, to)}${isRenamed ? '' : ', as to another disk'}`;
}

async function deleteWork(world) {
  const work = world.pick([...world.works, ...world.works.filter(({ isCopy }) => isCopy)]);
  if (!work) return;
  const deletion = world.call(work.kind === 'sweep' ? 'sweeps.delete' : 'runs.delete', { id: work.id });
  if (work.state === 'running') {
    await assert.rejects(deletion, { code: 'job-active' });
    return `${named(world, work)}, which is refused`;
  }
  await deletion;
  world.works.splice(world.works.indexOf(work), 1);
  // Deleting nothing would be safe too.
  const isOthers = (file) =>
    [...world.planted.keys()].some((each) => isUnder(each, file)) || inside(world, file).length > 0;
  const left = listFolder(work.folder).filter((name) => !isOthers(path.join(work.folder, name)));
  assert.deepEqual(left, [], 'what the deletion left');
  return named(world, work);
}

function damageLast(world) {
  const fits = ({ kind, state, damagedLast, folder }) =>
    kind === 'run' && state === 'done' && !damagedLast && savedSteps(folder).length > 1;
  const work = world.pick(world.works.filter(fits));
  if (!work) return;
  damage(path.join(checkpointFolder(work.folder, work.step), 'model.safetensors'));
  Object.assign(work, { damagedLast: work.step, step: savedSteps(work.folder)[1] });
  return named(world, work);
}

async function clean(world) {
  const longAgo = new Date(Date.now() - 2 * 86_400_000);
  const uploads = path.join(world.home, 'uploads');
  for (const name of listFolder(uploads)) fs.utimesSync(path.join(uploads, name), longAgo, longAgo);
  const kinds = CLEANUP_KIND_NAMES.filter(() => world.chance(0.8));
  const [drive, away] = [world.at('drive'), world.at('unmounted')];
  const isUnmounted = fs.existsSync(drive) && !isBusy(world, drive) && world.chance(0.5);
  if (isUnmounted) {
    fs.renameSync(drive, away);
    fs.mkdirSync(drive);
  }
  await world.call('workspace.clean', { kinds });
  if (isUnmounted) fs.renameSync(away, drive);
  return `[${kinds}]${isUnmounted ? ', while the drive is not mounted' : ''}`;
}

/** Each with its weight. */
export const JOB_OPERATIONS = {
  plant: [plant, 6],
  start: [start, 1.5],
  resume: [resume, 0.5],
  launch: [launch, 0.5],
  stop: [stop, 2],
  kill: [kill, 2],
  copy: [copy, 3],
  move: [move, 2],
  delete: [deleteWork, 4],
  damage: [damageLast, 3],
  clean: [clean, 2],
  pull: [pull, 2],
};
