/** A worker's peak memory on 1 GB of text against that on 10 MB, and what the token cache saves. Linux only. */
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { exampleText } from '../core/data/example-text.ts';
import { readRecord } from '../core/formats/json-file.ts';
import { attemptFiles, PROCESS_FORMAT } from '../core/jobs/store/folder.ts';
import { remove, writeFlushed } from '../core/system/files.ts';
import { formatBytes } from '../core/system/units.ts';
import { anneal, scratch } from './harness.ts';
import { peakBytesOf } from './memory.ts';

const BLOCK_BYTES = 10_000_000;

function peakBytes(folder: string): number {
  const pid = readRecord(attemptFiles(folder, 1).process, PROCESS_FORMAT)?.pid;
  return pid ? peakBytesOf(pid) : 0;
}

async function measure(data: string, tokenizer: string): Promise<{ seconds: number; peak: number }> {
  const out = fs.mkdtempSync(path.join(scratch, 'run-'));
  const began = performance.now();
  const training = anneal(
    'train',
    '--data',
    data,
    '--tokenizer',
    tokenizer,
    '--steps',
    10,
    '--eval-iters',
    1,
    '--out',
    out,
  );
  let peak = 0;
  while (!(await Promise.race([training, sleep(50)]))) peak = Math.max(peak, peakBytes(out));
  return { seconds: Math.round((performance.now() - began) / 1000), peak };
}

export async function benchCorpus(): Promise<void> {
  if (process.platform !== 'linux')
    return console.log('The corpus benchmark reads /proc, so it runs only on Linux.');
  const block = exampleText(BLOCK_BYTES).slice(0, BLOCK_BYTES);
  const [small, large] = [1, 100].map((blocks) => {
    const file = path.join(scratch, `${blocks}.txt`);
    writeFlushed(file, Array<string>(blocks).fill(block));
    return file;
  });
  const rows = [];
  for (const tokenizer of ['char', 'bpe']) {
    const [base, first, again] = [
      await measure(small, tokenizer),
      await measure(large, tokenizer),
      await measure(large, tokenizer),
    ];
    rows.push({
      tokenizer,
      'peak, 10 MB': formatBytes(base.peak),
      'peak, 1 GB': formatBytes(first.peak),
      ratio: Number((first.peak / base.peak).toFixed(2)),
      'seconds, 1 GB': first.seconds,
      'seconds, cached': again.seconds,
    });
  }
  remove(large);
  console.log('Ten steps at the defaults, from the command to its end');
  console.table(rows);
}
