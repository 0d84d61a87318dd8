/**
 * A real workspace with a real server, and beside it the model: what its user knows must be there. `check` holds the
 * one against the other.
 */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { createApi } from '../../core/api/api.ts';
import { withTable } from '../../core/benchmarks/query/session.ts';
import { openCorpus } from '../../core/data/corpus.ts';
import { jobRegistry } from '../../core/jobs/store/registry.ts';
import { jobStatus } from '../../core/jobs/store/state.ts';
import { openCheckpoint } from '../../core/models/checkpoint.ts';
import { uniformStream } from '../../core/nn/random.ts';
import { sweepRegistry } from '../../core/sweep/record.ts';
import { sweepReport } from '../../core/sweep/results/report.ts';
import { listFolder, readTextIfPresent, remove } from '../../core/system/files.ts';
import { runtimeRoot } from '../../core/system/paths.ts';
import { checkpointFolder, savedSteps, verifiedState } from '../../core/train/run/checkpoints.ts';
import { readSummary } from '../../core/train/worker/summary.ts';
import { isAlive, TEXT } from '../support/anneal.js';
import { labServer, userEnvironment, writeServers } from '../support/lab.js';
import { fixture, onCleanUp, readJson, scratch } from '../support/scratch.js';

/** What every sequence shares, since it is slow to start: the API's sidecars, the supervisor, and the server. */
export async function openLab() {
  const [root, released] = [scratch(), scratch()];
  execFileSync('tar', ['-xzf', fixture('workspaces/0.1.0.tar.gz'), '-C', released]);
  const home = path.join(root, 'workspace');
  const server = await labServer('a', { cards: null });
  Object.assign(process.env, { ANNEAL_HOME: home, ANNEAL_RUNTIME: runtimeRoot() }, userEnvironment());
  const { call, close } = createApi();
  onCleanUp(close);
  return { root, released, home, server, call };
}

export const isUnder = (file, folder) => file === folder || file.startsWith(folder + path.sep);

export class World {
  /** The user's own files: their content by path. */
  planted = new Map();
  /**
   * Runs, sweeps and commands: `{kind, id, folder, state}`, with `state` one of running, ended and done. A run has the
   * `step` that it was last reported to have saved, a sweep its `losses`, and a command its `output` on the server.
   */
  works = [];
  /** Output on the server that nobody has pulled: its content by path. */
  unpulled = new Map();
  /** The folders of results that were ingested, with the values of their rows. */
  sources = [];
  count = 0;

  /** It starts from the first release's workspace, so that what that stored is among the things at risk. */
  constructor(lab, seed) {
    Object.assign(this, lab);
    this.uniform = uniformStream([seed, 0]);
    for (const name of listFolder(this.root)) if (name !== 'workspace') remove(this.at(name));
    for (const name of listFolder(this.home))
      if (!['supervisor', 'bundles'].includes(name)) remove(path.join(this.home, name));
    fs.cpSync(path.join(this.released, 'workspace'), this.home, { recursive: true });
    writeServers(path.join(this.home, 'servers.json'), [this.server.entry]);
    this.text = this.plant(this.at('text.txt'), TEXT);

    const { jobs, sweep } = readJson(this.released, 'expected.json');
    for (const [name, state] of Object.entries({ finished: 'done', stopped: 'ended' })) {
      const entry = jobRegistry.byId(jobs.find((job) => job.name === name).id);
      this.works.push({ kind: 'run', ...entry, state, step: savedSteps(entry.folder)[0] });
    }
    const losses = sweep.branches.map((branch) => branch.val_loss);
    this.works.push({ kind: 'sweep', ...sweepRegistry.list()[0], state: 'done', losses });
  }

  at = (...parts) => path.join(this.root, ...parts);
  chance = (share) => this.uniform() < share;
  pick = (items) => items[Math.floor(this.uniform() * items.length)];
  fresh = (stem) => `${stem}-${++this.count}`;

  plant(file, content = this.fresh('mine')) {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, content);
    this.planted.set(file, content);
    return file;
  }

  checkRun({ folder, state, step, damagedLast }) {
    if (state === 'done') assert.equal(readSummary(folder).total_steps, damagedLast ?? step);
    // Its text may be gone, and then it needs these to go on.
    else assert.ok(openCorpus(readJson(folder, 'corpus.json').key), 'its tokens are gone');
    const intact = savedSteps(folder).find((each) => verifiedState(checkpointFolder(folder, each)));
    assert.ok(intact >= step, `it saved step ${step}, and its newest intact checkpoint is ${intact}`);
    openCheckpoint(checkpointFolder(folder, intact));
  }

  checkWork(work) {
    const { kind, id, folder, state } = work;
    assert.equal((kind === 'sweep' ? sweepRegistry : jobRegistry).byId(id)?.folder, folder);
    if (kind === 'sweep') {
      const report = sweepReport(work);
      assert.deepEqual([report.state, report.branches.map(({ valLoss }) => valLoss)], ['done', work.losses]);
      for (const { checkpoint } of report.branches) assert.ok(verifiedState(checkpoint), checkpoint);
      return;
    }
    const allowed = state === 'ended' ? ['stopped', 'interrupted', 'failed'] : [state];
    const status = jobStatus(work);
    assert.ok(allowed.includes(status.state), `it is ${status.state}: ${status.problem?.message}`);
    if (state === 'running') assert.ok(isAlive(work.pid), 'its process was killed');
    if (kind === 'run') return this.checkRun(work);
    for (const [name, content] of work.pulled)
      assert.equal(readTextIfPresent(path.join(folder, 'output', name)), content, `${name} was pulled`);
    for (const [name, content] of work.isCopy ? [] : work.output)
      assert.equal(readTextIfPresent(path.join(work.remote, name)), content, `${name} on the server`);
  }

  async checkTable() {
    const values = this.sources.flatMap((source) => source.values).sort((a, b) => a - b);
    if (values.length === 0) return;
    const { rows } = await withTable('t', new AbortController().signal, ({ query }) =>
      query('SELECT v FROM results ORDER BY v'),
    );
    assert.deepEqual(rows.flat().map(Number), values, "the table's rows");
  }

  async check() {
    for (const [file, content] of [...this.planted, ...this.unpulled])
      assert.equal(readTextIfPresent(file), content, `${file} has changed`);
    for (const work of this.works) {
      try {
        this.checkWork(work);
      } catch (cause) {
        throw new Error(`The ${work.kind} in ${work.folder}: ${cause.message}`, { cause });
      }
    }
    await this.checkTable();
  }
}
