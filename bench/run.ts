/** What surrounds a run's steps: the time to its first, the speed of sampling, and its memory over 5,000 steps. */
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { exampleText } from '../core/data/example-text.ts';
import { readRecord } from '../core/formats/json-file.ts';
import type { Sample } from '../core/infer/sample.ts';
import { attemptFiles, PROCESS_FORMAT } from '../core/jobs/store/folder.ts';
import { median } from '../core/system/statistics.ts';
import { formatBytes } from '../core/system/units.ts';
import { anneal, rounded, scratch, secondsToFirstStep, stepOf } from './harness.ts';
import { residentBytesOf } from './memory.ts';

const ROUNDS = 5;
const LONG_STEPS = 5000;
const STRETCHES = 5;

function textFile(): string {
  const data = path.join(scratch, 'fables.txt');
  fs.writeFileSync(data, exampleText(1_000_000));
  return data;
}

/** Each round has a new workspace: no supervisor is running, and no text is tokenized yet. */
export async function benchStart(): Promise<void> {
  const data = textFile();
  const [starts, speeds]: number[][] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    const [workspace, out] = ['workspace', 'run'].map((name) => path.join(scratch, `${name}-${round}`));
    starts.push(await secondsToFirstStep(workspace, out, ['--data', data, '--device', 'cpu']));
    speeds.push((await anneal<Sample>('sample', out, '--max-tokens', 1000)).tokens_per_second);
  }
  const row = (work: string, rounds: number[], target: number) => ({
    work,
    rounds: rounds.map(rounded).join(' '),
    median: rounded(median(rounds)),
    'times the target': rounded(median(rounds) / target),
  });
  console.log('The default model, on 1 MB of text');
  console.table([
    row('seconds from the command to its first step (at most 3)', starts, 3),
    row('tokens sampled a second (at least 300)', speeds, 300),
  ]);
}

export async function benchMemory(): Promise<void> {
  if (process.platform !== 'linux')
    return console.log('The memory benchmark reads /proc, so it runs only on Linux.');
  const out = path.join(scratch, 'long-run');
  const size = ['--block-size', 64, '--batch-size', 12];
  const training = anneal(
    'train',
    '--data',
    textFile(),
    '--out',
    out,
    '--steps',
    LONG_STEPS,
    '--device',
    'cpu',
    ...size,
  );
  const stretches = Array.from({ length: STRETCHES }, (): number[] => []);
  const length = LONG_STEPS / STRETCHES;
  while (!(await Promise.race([training, sleep(200)]))) {
    const pid = readRecord(attemptFiles(out, 1).process, PROCESS_FORMAT)?.pid;
    if (pid && stepOf(out) > 0) stretches.at(Math.floor(stepOf(out) / length))?.push(residentBytesOf(pid));
  }
  console.log(
    "The worker's resident memory at context 64 and batch 12, with its evaluations, samples and saves",
  );
  console.table(
    stretches.map((readings, index) => ({
      steps: `${index * length + 1} to ${(index + 1) * length}`,
      median: formatBytes(median(readings)),
      'times the first': rounded(median(readings) / median(stretches[0])),
    })),
  );
}
