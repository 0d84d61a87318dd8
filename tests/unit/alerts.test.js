/** The record of a job's GPUs, and the alerts for an idle card and a loss that is not finite. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { GpuRecorder } from '../../core/engines/gpu-recorder.ts';
import { writeRecord } from '../../core/formats/json-file.ts';
import { readAlerts } from '../../core/jobs/store/alerts.ts';
import { addAttempt, attemptFiles, PROCESS_FORMAT, REQUEST_FORMAT } from '../../core/jobs/store/folder.ts';
import { jobStatus } from '../../core/jobs/store/state.ts';
import { IdleGpus } from '../../core/metrics/alerts/idle-gpus.ts';
import { isLoss } from '../../core/metrics/alerts/loss.ts';
import { AlertWatcher } from '../../core/metrics/alerts/watcher.ts';
import { seriesOf } from '../../core/metrics/job-series.ts';
import { changePreferences } from '../../core/preferences/store.ts';
import { readTextIfPresent } from '../../core/system/files.ts';
import { identifyProcess } from '../../core/system/processes.ts';
import { ROOT, until } from '../support/anneal.js';
import { gpuTools } from '../support/gpu-tools.js';
import { makeJob } from '../support/job-folders.js';
import { fixture, onCleanUp, scratch, scratchFile } from '../support/scratch.js';

/** A sample every 5 s, with what `percents` gives for each second. Null is a card without a value. */
function samples(from, to, percents) {
  let text = '';
  for (let step = from; step <= to; step += 5) {
    const values = percents(step).flatMap((percent, card) =>
      percent === null ? [] : [[`gpu/${card}/utilization_percent`, percent]],
    );
    text += `${JSON.stringify({ step, ...Object.fromEntries(values) })}\n`;
  }
  return text;
}

test.each([
  ['for just too short', samples(0, 595, () => [0]), null],
  ['all along', samples(0, 600, () => [0, 90, 1]), "GPUs 0, 2 were idle for 10 min, from the job's start."],
  [
    'for a stretch that is over',
    samples(0, 3000, (at) => [90, at >= 1200 && at <= 1800 ? 0 : 90]),
    'GPU 1 was idle for 10 min, from 20 min into the job.',
  ],
  ['between bursts', samples(0, 3000, (at) => [at % 500 ? 0 : 40]), null],
  ['for all that is known', samples(0, 3000, (at) => [at % 100 ? null : 0]), null],
  ['before and after a sleep', samples(0, 400, () => [0]) + samples(9000, 9400, () => [0]), null],
  [
    'around a damaged line',
    `${samples(0, 300, () => [0])}{"st\nnull\n${samples(305, 600, () => [0])}`,
    "GPU 0 was idle for 10 min, from the job's start.",
  ],
])('a card that is idle %s', (_, text, message) => {
  const file = scratchFile('gpus.jsonl', text.slice(0, 1001));
  const gpus = new IdleGpus(file);
  expect(gpus.check(600)).toBe(null);
  fs.appendFileSync(file, text.slice(1001));
  expect(gpus.check(600)).toBe(message);
});

test('a loss is told by its name', () => {
  const losses = ['loss', 'train/loss', 'Loss/val', 'eval_loss', 'valloss', 'losses/kl'];
  const others = ['lr', 'grad_norm', 'best_val_loss', 'train/loss_scale', 'lossless', 'glossary_size'];
  expect([...losses, ...others].filter(isLoss)).toEqual(losses);
});

test('each alert is raised once, by the preference, and not again for what a resumed job inherits', async () => {
  const job = {
    ...(await makeJob(path.join(scratch(), 'job'), { kind: 'command', exit: null })),
    attempt: 1,
  };
  const watcher = new AlertWatcher({ list: async () => (await seriesOf(job)).describe().series });
  const log = (attempt, name, text) => fs.appendFileSync(attemptFiles(job.folder, attempt)[name], text);
  async function alerts(attempt) {
    await watcher.beforeEnd({ ...job, attempt });
    return jobStatus(job).alerts.map(({ message }) => message);
  }
  changePreferences({ idleMinutes: 0 });
  log(
    1,
    'gpus',
    samples(0, 200, () => [0]),
  );
  log(1, 'series', '{"step": 1, "loss": 2, "grad_norm": NaN, "min_loss": Infinity}\n');
  expect(await alerts(1)).toEqual([]);
  changePreferences({ idleMinutes: 2 });
  log(1, 'series', '{"step": 1200, "val/loss": Infinity}\n{"step": 1201, "loss": NaN}\n');
  const raised = [
    "GPU 0 was idle for 2 min, from the job's start.",
    '"val/loss" became NaN or infinite at step 1,200.',
  ];
  expect([await alerts(1), await alerts(1)]).toEqual([raised, raised]);
  await addAttempt(job.folder, { remote: {} });
  log(2, 'series', '{"step": 1300, "loss": 1}\n');
  expect([await alerts(2), readAlerts(job.folder, 1).length]).toEqual([[], 2]);
});

function sleeper() {
  const child = spawn('sleep', ['60']);
  onCleanUp(() => child.kill());
  return child;
}
const valuesIn = (file) => {
  const { step, _timestamp, ...values } = JSON.parse(readTextIfPresent(file).trim().split('\n').at(-1));
  expect(Math.abs(_timestamp - Date.now() / 1000)).toBeLessThan(300);
  return { step, values };
};
const ROWS = '0, 11, 100, GPU-a\n1, 93, 4096, GPU-b\n2, [N/A], 512, GPU-c\n10, 7, 7, GPU-d\n';
const OF_ROWS = { 'gpu/1/utilization_percent': 93, 'gpu/1/memory_mib': 4096, 'gpu/2/memory_mib': 512 };

describe.runIf(process.platform === 'linux')('the record of GPUs', () => {
  function onServer(variables, { vendor = 'nvidia', answers, earlier = '' }) {
    const [attempt, bin] = [scratch({ 'command.sh': `vendor=${vendor}`, 'gpus.jsonl': earlier }), scratch()];
    const tools = gpuTools(bin);
    answers(tools);
    const [job, file] = [sleeper(), path.join(attempt, 'gpus.jsonl')];
    const script = path.join(ROOT, 'resources/server/record-gpus.sh');
    const recorder = spawn('bash', [script, attempt, job.pid], {
      env: { PATH: `${bin}:/usr/bin:/bin`, ...variables },
    });
    const ended = once(recorder, 'exit');
    const sample = () => until(() => readTextIfPresent(file) !== earlier).then(() => valuesIn(file));
    return { job, file, tools, ended, sample };
  }
  const nvidia = (tools) => (tools.show([]), tools.answer('samples', ROWS));
  const amd = (tools) => {
    tools.replay(fixture('gpus/20-amd-smi-rocm7.txt'));
    tools.answer('amd-enumeration', '[{"gpu": 0, "hip_id": 1}, {"gpu": 1, "hip_id": 0}]');
  };
  const OF_AMD = { 'gpu/0/utilization_percent': 63, 'gpu/0/memory_mib': 20311 };

  test.concurrent.each([
    ['tmux', { ANNEAL_GPU_INDICES: '1,2' }, { answers: nvidia }, OF_ROWS],
    ['Slurm', { CUDA_VISIBLE_DEVICES: '1,GPU-c' }, { answers: nvidia }, OF_ROWS],
    ['tmux, on AMD', { ANNEAL_GPU_INDICES: '0,1' }, { vendor: 'amd', answers: amd }, OF_AMD],
    ['Slurm, on AMD', { ROCR_VISIBLE_DEVICES: '1' }, { answers: amd }, OF_AMD],
    [
      'rocm-smi',
      { ANNEAL_GPU_INDICES: '1' },
      { vendor: 'amd', answers: (tools) => tools.replay(fixture('gpus/18-rocm-smi.txt')) },
      { 'gpu/1/utilization_percent': 0, 'gpu/1/memory_mib': 10 },
    ],
  ])("has only the job's cards, and ends with the job: %s", async (_, variables, options, values) => {
    const { job, ended, sample } = onServer(variables, options);
    expect((await sample()).values).toEqual(values);
    job.kill();
    await ended;
  });

  test('goes on counting when Slurm starts the attempt again', async () => {
    const earlier = `{"step": 5, "_timestamp": ${Math.floor(Date.now() / 1000) - 1000}, "gpu/1/memory_mib": 1}\n`;
    const { step } = await onServer({ ANNEAL_GPU_INDICES: '1' }, { answers: nvidia, earlier }).sample();
    expect(step).toBeGreaterThanOrEqual(1005);
  });

  test('stays empty without the tool, and if that answers only after the job has ended', async () => {
    const absent = onServer({ ANNEAL_GPU_INDICES: '1' }, { answers() {} });
    await absent.ended;
    const go = path.join(scratch(), 'go');
    const answers = (tools) => (
      nvidia(tools),
      tools.behave('samples', `until [ -e "${go}" ]; do sleep 0.05; done; echo '1, 5, 5'`)
    );
    const hung = onServer({ ANNEAL_GPU_INDICES: '1' }, { answers });
    await until(() => hung.tools.calls('samples') > 0);
    hung.job.kill();
    await once(hung.job, 'exit');
    fs.writeFileSync(go, '');
    await hung.ended;
    expect([absent, hung].map(({ file }) => readTextIfPresent(file))).toEqual(['', '']);
  });

  test("on this machine has our trainer's card, and each that a program's processes have been on", async () => {
    const bin = scratch();
    const tools = gpuTools(bin);
    nvidia(tools);
    vi.stubEnv('PATH', `${bin}:${process.env.PATH}`);
    onCleanUp(() => vi.unstubAllEnvs());
    const jobs = [];
    for (const name of ['run', 'program'])
      jobs.push(jobStatus(await makeJob(path.join(scratch(), name), { exit: null })));
    const [run, program] = jobs.map(({ folder }) => attemptFiles(folder, 1));
    const launch = { node: '', script: '', environment: { CUDA_VISIBLE_DEVICES: 'GPU-a' } };
    writeRecord(run.request, REQUEST_FORMAT, { queuedAt: '', launch });
    writeRecord(program.program, PROCESS_FORMAT, identifyProcess(process.pid));
    for (const { launched } of [run, program]) fs.writeFileSync(launched, '');

    const recorder = new GpuRecorder();
    for (const listed of [`GPU-b, ${sleeper().pid}\nGPU-d, ${process.ppid}\n`, `GPU-c, ${process.pid}\n`]) {
      tools.answer('processes', listed);
      await recorder.record(jobs);
    }
    expect(valuesIn(run.gpus).values).toEqual({ 'gpu/0/utilization_percent': 11, 'gpu/0/memory_mib': 100 });
    expect(valuesIn(program.gpus).values).toEqual(OF_ROWS);
  });
});
