/** The window with 1,000 runs, and with a run of a million steps. Each round has a new host, with nothing in memory. */
import fs from 'node:fs';
import path from 'node:path';
import { exampleText } from '../core/data/example-text.ts';
import { attemptFiles, readSpec, writeName, writeSpec } from '../core/jobs/store/folder.ts';
import type { MetricsRow } from '../core/metrics/log.ts';
import { uniformStream } from '../core/nn/random.ts';
import { writeFlushed } from '../core/system/files.ts';
import { median } from '../core/system/statistics.ts';
import type { Summary } from '../core/train/worker/summary.ts';
import { anneal, scratch } from './harness.ts';
import { timed, withWindow } from './window.ts';

const RUNS = 1000;
const STEPS = 1_000_000;
const ROUNDS = 5;

/** With as many digits as the trainer writes, and an evaluation every 200 steps. */
function* metricsLines(): Generator<string> {
  const uniform = uniformStream([1, 0]);
  const noisy = (value: number) => Number((value * (0.9 + 0.2 * uniform())).toPrecision(7));
  yield '{"version":1,"from_step":0}\n';
  for (let first = 1; first <= STEPS; first += 1000) {
    const rows = Array.from({ length: 1000 }, (_, i): MetricsRow => {
      const [step, level] = [first + i, 1 + 9 / Math.log(first + i + 9)];
      const lr = 3e-5 + 1.35e-4 * (1 + Math.cos((Math.PI * step) / STEPS));
      const row = {
        step,
        loss: noisy(level),
        lr,
        grad_norm: noisy(1),
        step_ms: Number(noisy(150).toFixed(3)),
        elapsed: (153 * step) / 1000,
      };
      return step % 200 === 0 ? { ...row, val_loss: level } : row;
    });
    yield rows.map((row) => JSON.stringify(row) + '\n').join('');
  }
}

export async function benchScale(): Promise<void> {
  const data = path.join(scratch, 'fables.txt');
  fs.writeFileSync(data, exampleText());
  const tiny = ['--n-layer', 1, '--n-embd', 8, '--block-size', 8, '--steps', 2];
  const { id, out } = await anneal<Summary & { id: string }>('train', '--data', data, ...tiny);
  for (let copy = 1; copy < RUNS; copy++) {
    const folder = `${out}-${copy}`;
    fs.cpSync(out, folder, { recursive: true });
    writeSpec(folder, { ...readSpec(out), id: path.basename(folder) });
    writeName(folder, `run ${copy}`);
  }
  writeFlushed(attemptFiles(out, 1).metrics, metricsLines());

  const [lists, charts]: number[][] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    await withWindow('#/runs', async (page) => {
      const isListed = `document.querySelector('table[aria-label=Runs]')?.ariaRowCount >= ${RUNS}`;
      await timed(page, '', isListed);
      // Since the browser began to load the page.
      lists.push(await page.evaluate<number>('performance.now()'));
      const isCharted = `document.querySelector('figure[data-points]')?.dataset.points > 500`;
      charts.push(await timed(page, `location.hash = '#/runs/${id}'`, isCharted));
    });
  }
  console.log('In Chromium, in ms');
  console.table(
    Object.entries({
      [`loading the window with ${RUNS} runs`]: lists,
      [`opening a run of ${STEPS} steps`]: charts,
    }).map(([work, rounds]) => ({
      work,
      rounds: rounds.map(Math.round).join(' '),
      median: Math.round(median(rounds)),
    })),
  );
}
