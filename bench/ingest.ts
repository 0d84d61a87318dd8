/** The ingest against a Python script, how it grows, and the grid on a million rows. */
import fs from 'node:fs';
import path from 'node:path';
import { remove } from '../core/system/files.ts';
import { appPath } from '../core/system/paths.ts';
import { median } from '../core/system/statistics.ts';
import { formatBytes, formatInteger } from '../core/system/units.ts';
import { anneal, rounded, run, scratch, startAnneal } from './harness.ts';
import { measured } from './memory.ts';
import { pythonWith } from './peers.ts';
import { timed, withWindow } from './window.ts';

const ROUNDS = 3;
const GPUS = ['NVIDIA_L40S', 'NVIDIA GeForce RTX 4090', 'GB10', 'Radeon RX 7900 XT'];

/** Files of the lab's layout, each with three points of three repetitions. */
function labFolder(files: number): string {
  const root = path.join(fs.mkdtempSync(path.join(scratch, 'lab-')), 'raw');
  let seed = files;
  const upTo = (most: number) =>
    Number(((most * (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0)) / 2 ** 32).toFixed(3));
  for (let number = 0; number < files; number++) {
    const gpu = GPUS[number % GPUS.length];
    const env = {
      gpu,
      gpu_count: 1,
      nvidia_driver: '580.10',
      vllm_version: 'INFO loading\n0.10.1',
      platform: 'Linux-6.8\nx86_64',
      seed: number,
      warmups: 2,
      dtypes: ['bf16', 'fp8'],
      cpu: { cores: 32, vendor: 'AMD' },
    };
    const points = [1, 8, 32].map((concurrency) => ({
      concurrency,
      n_ok: 8 * concurrency,
      phase: 'steady',
      vram: { used_mib: Math.round(upTo(24_000)) },
      reps: [1, 2, 3].map(() => ({ tok_s: upTo(4000), ttft_ms: { p50: upTo(90), p95: upTo(200) } })),
    }));
    const folder = path.join(root, `machine-${number % 20}`);
    if (number < 20) fs.mkdirSync(folder, { recursive: true });
    const name = `serving_${gpu.replaceAll(' ', '_')}_out128_${100_000 + number}_20260105-101500_Qwen_Qwen2.5-7B.json`;
    fs.writeFileSync(path.join(folder, name), JSON.stringify({ env, suite: 'v2', points }, null, 2));
  }
  return root;
}

async function benchGrid(table: string) {
  const firstCell = `document.querySelector('tbody tr')?.textContent`;
  const button = (text: string) =>
    `[...document.querySelectorAll('button')].find((each) => each.textContent.trim() === '${text}')`;
  const changed = (action: string) =>
    [`const before = ${firstCell}; ${action}`, `${firstCell}?.trim() && ${firstCell} !== before`] as const;
  return withWindow(`#/benchmarks/${table}/rows`, async (page) => {
    await page.getByTestId('rows').waitFor();
    const times: Record<string, number[]> = {
      'sort by a number': [],
      'sort by text': [],
      filter: [],
      'jump to the middle, sorted': [],
    };
    for (let round = 0; round < ROUNDS; round++) {
      const step = async (name: string, action: string) => (
        await page.waitForTimeout(1000),
        times[name].push(await timed(page, ...changed(action)))
      );
      await step('sort by text', `${button('gpu_name')}.click()`);
      await step('sort by a number', `${button('common_tokens_per_s')}.click()`);
      await step('jump to the middle, sorted', `document.querySelector('.scroller').scrollTop = 4e6`);
      await page.getByRole('button', { name: 'Filter', exact: true }).click();
      await page.getByLabel('Value').fill('NVIDIA GB10');
      await step('filter', `${button('Apply')}.click()`);
      await page.getByRole('button', { name: 'Remove the filter' }).click();
    }
    return Object.entries(times).map(([action, rounds]) => ({
      action,
      rounds: rounds.join(' '),
      'times 300 ms': rounded(median(rounds) / 300),
    }));
  });
}

async function compare(contenders: Map<string, () => ReturnType<typeof startAnneal>>, prepare = () => {}) {
  const costs = new Map(
    [...contenders.keys()].map((name) => [name, [] as { seconds: number; peak: number }[]]),
  );
  for (let round = 0; round < ROUNDS; round++)
    for (const [name, start] of contenders) {
      prepare();
      costs.get(name)?.push(await measured(start()));
    }
  const secondsOf = (rounds: { seconds: number }[]) => median(rounds.map(({ seconds }) => seconds));
  const [ours] = costs.values();
  console.table(
    [...costs].map(([work, rounds]) => ({
      work,
      seconds: rounded(secondsOf(rounds)),
      'times the first': rounded(secondsOf(rounds) / secondsOf(ours)),
      peak: formatBytes(Math.max(...rounds.map(({ peak }) => peak))),
    })),
  );
}

/** What must cost little more than the plain case: files given one by one, and a record that is over the limit. */
export async function benchIngestInputs(): Promise<void> {
  const folder = labFolder(600);
  const paths = fs
    .readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.json'));
  const long = path.join(scratch, 'long.jsonl');
  fs.writeFileSync(long, `{"x": 1}\n{"x": 2, "times": [${'1.0,'.repeat(1e7)}1]}\n`);
  const inputs = {
    '600 files, as their folder': [folder],
    'The same, as paths': paths.map((name) => path.join(folder, name)),
    'A record of 40 million characters': [long],
  };
  const contenders = Object.entries(inputs).map(
    ([name, given]) => [name, () => startAnneal('ingest', ...given, '--table', crypto.randomUUID())] as const,
  );
  console.log(`Into a new table, from the command to its end: the median of ${ROUNDS} rounds`);
  await compare(new Map(contenders));
}

/** ANNEAL_INGEST_PEER names another Python script to compare with, which takes what python_ingest.py does. */
export async function benchIngest(): Promise<void> {
  const python = await pythonWith('numpy', 'numpy', 'pillow');
  const [small, large] = [10_000, 100_000].map(labFolder);
  const out = path.join(scratch, 'merged');
  const peers = [appPath('bench', 'python_ingest.py'), process.env.ANNEAL_INGEST_PEER ?? []].flat();
  const contenders = new Map([
    ['Anneal, 10,000 files', () => startAnneal('ingest', small, '--out', out)],
    ...peers.map(
      (peer) => [`${path.basename(peer)}, 10,000 files`, () => run(python, [peer, small, out])] as const,
    ),
    ['Anneal, 100,000 files', () => startAnneal('ingest', large, '--out', out)],
    ['The same, into a table', () => startAnneal('ingest', large, '--table', 'large')],
  ]);
  console.log(`Nine rows a file, from the command to its end: the median of ${ROUNDS} rounds`);
  await compare(contenders, () => remove(out));

  const { rows } = await anneal<{ rows: number }>('ingest', small, labFolder(2000), '--table', 'large');
  console.log(`The grid on ${formatInteger(rows)} rows, in ms from the click to the painted rows`);
  console.table(await benchGrid('large'));
}
