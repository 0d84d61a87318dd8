/**
 * Imports runs from event files beside TensorBoard's own Python readers, and charts them all. ANNEAL_BENCH_POINTS sets
 * the points of a run, and ANNEAL_TENSORBOARD_PYTHON names a Python that has TensorBoard already.
 */
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createApi } from '../core/api/api.ts';
import type { ImportResult } from '../core/metrics/import/result.ts';
import { uniformStream } from '../core/nn/random.ts';
import { remove, writeFlushed } from '../core/system/files.ts';
import { appPath } from '../core/system/paths.ts';
import { median } from '../core/system/statistics.ts';
import { formatBytes, formatInteger } from '../core/system/units.ts';
import { scalarRecord, versionRecord } from '../tests/support/scalar-events.ts';
import { rounded, run, scratch, startAnnealIn } from './harness.ts';
import { childrenPeakBytes, measured } from './memory.ts';
import { pythonWith } from './peers.ts';
import { timed, withWindow } from './window.ts';

const [FEW, MANY] = [10, 100];
const POINTS = Number(process.env.ANNEAL_BENCH_POINTS ?? 100_000);
const ROUNDS = 3;
/** As many as the window asks for when it overlays 100 runs. */
const DRAWN_POINTS = 256;

/** Returns the sum of the values, by which every reader shows that it has read them all. */
function writeRun(folder: string, seed: number): number {
  const [uniform, began] = [uniformStream([seed, 0]), 1.7e9 + seed];
  let total = 0;
  function* pages(): Generator<Buffer> {
    yield versionRecord(began);
    for (let first = 0; first < POINTS; first += 1000) {
      const records = Array.from({ length: Math.min(1000, POINTS - first) }, (_, at) => {
        const step = first + at;
        const value = Math.fround((1 + 9 / Math.log(step + 9)) * (0.9 + 0.2 * uniform()));
        total += value;
        return scalarRecord({ tag: 'loss', step, value, time: began + 0.15 * step });
      });
      yield Buffer.concat(records);
    }
  }
  fs.mkdirSync(folder, { recursive: true });
  writeFlushed(path.join(folder, `events.out.tfevents.${began}.bench.${seed}.0`), pages());
  return total;
}

function writeRuns(count: number) {
  const root = path.join(scratch, `logs-${count}`);
  const totals = Array.from({ length: count }, (_, seed) => writeRun(path.join(root, `seed${seed}`), seed));
  return { root, count, total: totals.reduce((sum, total) => sum + total) };
}
type Logs = ReturnType<typeof writeRuns>;

function requireAll(reader: string, total: number, logs: Logs): void {
  if (!(Math.abs(total / logs.total - 1) < 1e-9))
    throw new Error(
      `The values of ${reader} add up to ${total}, and those that were written to ${logs.total}.`,
    );
}

/** Each round is into an empty workspace. The last one's stays. */
async function importRounds(logs: Logs, workspace: string) {
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    remove(workspace);
    rounds.push(await measured(startAnnealIn(workspace, 'import', logs.root)));
  }
  const again = await measured(startAnnealIn(workspace, 'import', logs.root));
  return {
    ids: (JSON.parse(again.stdout) as ImportResult).runs.map(({ id }) => id),
    seconds: median(rounds.map(({ seconds }) => seconds)),
    peak: median(rounds.map(({ peak }) => peak)),
    againSeconds: again.seconds,
  };
}

/** Cold is a host's first call, which starts the sidecar. The store's files are in the system's cache either way. */
async function chartRounds(logs: Logs, workspace: string, ids: string[]) {
  const before = process.env.ANNEAL_HOME;
  process.env.ANNEAL_HOME = workspace;
  const [colds, warms, peaks]: number[][] = [[], [], []];
  for (let round = 1; round <= ROUNDS; round++) {
    const { call, close } = createApi();
    for (const times of [colds, warms]) {
      const began = performance.now();
      const curves = await call('series.curves', {
        ids,
        names: ['loss'],
        points: DRAWN_POINTS,
        smoothing: 0.6,
      });
      times.push(performance.now() - began);
      if (curves.filter(({ y }) => y.length > 0).length !== logs.count)
        throw new Error('A curve is missing.');
    }
    peaks.push(childrenPeakBytes());
    if (round === ROUNDS) {
      let total = 0;
      for (const id of ids)
        for (const value of (await call('series.points', { id, name: 'loss' })).values) total += value;
      requireAll('Anneal', total, logs);
    }
    close();
    while (childrenPeakBytes() > 0) await sleep(10);
  }
  if (before === undefined) delete process.env.ANNEAL_HOME;
  else process.env.ANNEAL_HOME = before;
  return { coldMs: median(colds), warmMs: median(warms), peak: median(peaks) };
}

/** Each round has a new host and a new browser. */
async function windowRounds(count: number): Promise<number[]> {
  const tickAll = `document.querySelector('[aria-label="Tick all that are shown"]')`;
  const chart = `document.querySelector('figure[data-points]')?.dataset`;
  const isCharted = `${chart}?.lines >= ${count} && ${chart}.points > 1`;
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    const milliseconds = await withWindow('#/runs', async (page) => {
      await timed(page, '', `document.querySelector('table[aria-label=Runs]')?.ariaRowCount > ${count}`);
      // A user takes a moment to find the box.
      await page.waitForTimeout(1000);
      const taken = await timed(page, `${tickAll}.click()`, isCharted);
      // The view is saved, and the next round must start with none ticked.
      await timed(page, `${tickAll}.click()`, `!${chart}`);
      await page.waitForTimeout(1000);
      return taken;
    });
    rounds.push(milliseconds);
  }
  return rounds;
}

interface PeerResult {
  seconds: number;
  total: number;
  version: string;
  hasTensorflow: boolean;
}

async function comparePeers(logs: Logs, ours: number): Promise<void> {
  const python =
    process.env.ANNEAL_TENSORBOARD_PYTHON ??
    (await pythonWith('tensorboard', 'tensorflow=2.19=cpu*', 'tensorboard'));
  const rows = [];
  for (const [mode, reader] of [
    ['accumulator', 'EventAccumulator, without sampling'],
    ['loader', 'LegacyEventFileLoader, keeping nothing'],
  ]) {
    const { stdout } = await run(python, [appPath('bench', 'tensorboard_reader.py'), mode, logs.root]);
    const { seconds, total, version, hasTensorflow } = JSON.parse(stdout) as PeerResult;
    requireAll(reader, total, logs);
    const peer = `TensorBoard ${version} ${hasTensorflow ? 'with' : 'without'} TensorFlow`;
    rows.push({ peer, reader, seconds: rounded(seconds), 'times anneal import': rounded(seconds / ours) });
  }
  console.log(`Reading the ${logs.count} runs in Python, once, not counting its start`);
  console.table(rows);
}

export async function benchSeries(): Promise<void> {
  // The window's. Whatever other benchmarks have left in it goes.
  const workspace = path.join(scratch, 'workspace');
  const sizes = [];
  for (const count of [FEW, MANY]) {
    const logs = writeRuns(count);
    const imported = await importRounds(logs, workspace);
    sizes.push({ logs, imported, charted: await chartRounds(logs, workspace, imported.ids) });
  }
  console.log(`Runs of ${formatInteger(POINTS)} points; medians of ${ROUNDS}`);
  console.table(
    sizes.map(({ logs, imported, charted }) => ({
      runs: logs.count,
      'import, s': rounded(imported.seconds),
      'again, s': rounded(imported.againSeconds),
      'its peak': formatBytes(imported.peak),
      'curves cold, ms': Math.round(charted.coldMs),
      'warm, ms': Math.round(charted.warmMs),
      "their sidecar's peak": formatBytes(charted.peak),
    })),
  );
  const painted = await windowRounds(MANY);
  console.log(`In Chromium, from ticking all ${MANY} to the painted chart: ${painted.join(', ')} ms\n`);
  const { logs, imported } = sizes[1];
  await comparePeers(logs, imported.seconds);
  for (const folder of [workspace, ...sizes.map((size) => size.logs.root)]) remove(folder);
}
