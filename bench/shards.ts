/** Tokenizing 1 GB and 10 GB of gzipped shards with GPT-2's tokenizer. The larger is killed halfway, and resumed. Linux only. */
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { sum } from 'd3-array';
import { readRecord } from '../core/formats/json-file.ts';
import { attemptFiles, PROCESS_FORMAT } from '../core/jobs/store/folder.ts';
import { remove, writeFlushed } from '../core/system/files.ts';
import { formatBytes } from '../core/system/units.ts';
import type { Summary } from '../core/train/worker/summary.ts';
import { anneal, progressOf, rounded, scratch } from './harness.ts';
import { cpuSecondsOf, peakBytesOf } from './memory.ts';
import { PROSE_BYTES, proseLike } from './prose.ts';

const SHARD_BYTES = 100e6;
const SMALL_RUN = ['--steps', 1, '--warmup', 0, '--batch-size', 1, '--n-embd', 16, '--eval-iters', 1];

function writeShards(bytes: number): string {
  const folder = fs.mkdtempSync(path.join(scratch, 'shards-'));
  const records = proseLike().match(/[^]{1,4000}/g) ?? [];
  const member = gzipSync(records.map((text) => JSON.stringify({ text }) + '\n').join(''));
  for (let index = 0; index < bytes / SHARD_BYTES; index++)
    writeFlushed(
      path.join(folder, `${index}.jsonl.gz`),
      Array<Buffer>(SHARD_BYTES / PROSE_BYTES).fill(member),
    );
  return folder;
}

/** Watches one attempt's worker while it tokenizes, and kills it at `killAt`. */
async function tokenize(out: string, attempt: number, flags: (string | number)[], killAt = Infinity) {
  const began = performance.now();
  const seen = { seconds: 0, cpuSeconds: 0, peak: 0, fraction: 0 };
  const training = anneal<Summary>('train', ...flags).catch((error: unknown) => {
    if (seen.fraction < killAt) throw error;
    return { tokens_train: 0, tokens_val: 0 };
  });
  while (!(await Promise.race([training, sleep(100)]))) {
    const pid = readRecord(attemptFiles(out, attempt).process, PROCESS_FORMAT)?.pid;
    const progress = progressOf(out, attempt);
    if (!pid || progress?.phase !== 'tokenizing' || seen.fraction >= killAt) continue;
    const seconds = (performance.now() - began) / 1000;
    Object.assign(seen, { seconds, cpuSeconds: cpuSecondsOf(pid), peak: peakBytesOf(pid) });
    if ((seen.fraction = progress.fraction) >= killAt) process.kill(pid, 'SIGKILL');
  }
  const summary = await training;
  return { ...seen, tokens: summary.tokens_train + summary.tokens_val };
}

export async function benchShards(): Promise<void> {
  const rows = [];
  for (const [bytes, killAt] of [[1e9], [10e9, 0.5]]) {
    const [data, out] = [writeShards(bytes), fs.mkdtempSync(path.join(scratch, 'run-'))];
    const flags = ['--data', data, '--tokenizer', 'hf:openai-community/gpt2', '--out', out, ...SMALL_RUN];
    const attempts = [await tokenize(out, 1, flags, killAt)];
    if (killAt) attempts.push(await tokenize(out, 2, ['--resume', out]));
    remove(data);
    const total = (key: 'seconds' | 'cpuSeconds' | 'tokens') => sum(attempts, (each) => each[key]);
    rows.push({
      text: formatBytes(bytes),
      tokens: total('tokens'),
      seconds: attempts.map(({ seconds }) => Math.round(seconds)).join(' + '),
      'MB/s': rounded(bytes / 1e6 / total('seconds')),
      'cores busy': rounded(total('cpuSeconds') / total('seconds')),
      'peak memory': formatBytes(Math.max(...attempts.map(({ peak }) => peak))),
    });
  }
  console.log('From the command to the end of its tokenizing');
  console.table(rows);
}
