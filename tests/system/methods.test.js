/** XLA, the self-check and `anneal bench`, on the CPU. */
import { afterEach, expect, test } from 'vitest';
import { stepReached, TINY, until, weightsOf, workspace } from '../support/anneal.js';
import { isSoak, repeats } from '../support/quick.js';
import { cleanUp, readJson } from '../support/scratch.js';

afterEach(cleanUp);

test('a run under XLA agrees with the kernels', async () => {
  const anneal = workspace(repeats({}, { XLA_FLAGS: '' }));
  const flags = ['--steps', repeats(20, 1000), '--eval-interval', 500, '--lr', 0.001];
  const [fused, compiled] = [await anneal.train(flags), await anneal.train(flags, '--xla', 'on')];
  expect([fused.compiler, compiled.compiler, compiled.notes]).toEqual(['kernels', 'xla', []]);
  expect(compiled.last_val).toBeCloseTo(fused.last_val, 3);
});

// `npm test` shows this of XLA on a card, in gpu-run.test.js.
test.runIf(isSoak)('a run under XLA is checked only once, and resumes exactly', async () => {
  const anneal = workspace({ XLA_FLAGS: '' });
  const long = ['--steps', 1000, '--eval-interval', 500, '--lr', 0.001];
  const whole = await anneal.train(long, '--xla', 'on');
  const { id, out } = await anneal.train(long, '--engine', 'xla', '--device', 'cpu', '--detach');
  await until(() => stepReached(out, 1) > 1);
  await anneal.json('stop', id, '--force');
  const { stdout, stderr } = await anneal.run('train', '--resume', out, '--json');
  expect(weightsOf(JSON.parse(stdout).checkpoint).equals(weightsOf(whole.checkpoint))).toBe(true);
  expect([JSON.parse(stdout).engine, whole.engine]).toEqual(['xla', 'native']);
  expect(stderr.match(/checking/g) ?? []).toEqual([]);
  const sampled = (engine) => anneal.json('sample', out, '--engine', engine, '--seed', 1, '--max-tokens', 40);
  expect((await sampled('xla')).text).toBe((await sampled('native')).text);
});

test('where XLA ends its process, the run goes on without it, and says so', async () => {
  const anneal = workspace({ XLA_FLAGS: '--no_such_flag' });
  const { status, stdout, stderr } = await anneal.run(
    'train',
    '--data',
    'text.txt',
    TINY,
    '--steps',
    5,
    '--xla',
    'on',
    '--json',
  );
  const note = /XLA failed: .*no_such_flag.* goes on with fused kernels/;
  expect([status, stderr]).toEqual([0, expect.stringMatching(note)]);
  expect(JSON.parse(stdout)).toMatchObject({ compiler: 'kernels', notes: [expect.stringMatching(note)] });
});

test('--micro-batch accumulates to the same step, and --precision says that a CPU ignores it', async () => {
  const anneal = workspace();
  const whole = await anneal.train('--steps', 20, '--batch-size', 64);
  const divided = await anneal.train(
    '--steps',
    20,
    '--batch-size',
    64,
    '--micro-batch',
    1,
    '--precision',
    'bf16',
  );
  expect(readJson(divided.out, 'job.json').task.layout.microBatch).toBe(1);
  expect(divided.last_val).toBeCloseTo(whole.last_val, 4);
  expect(divided).toMatchObject({
    precision: 'fp32',
    notes: [expect.stringContaining('no effect on a CPU')],
  });
});

// `npm test` times this machine in a journey, and a server in remote-run.test.js.
test.runIf(isSoak)(
  '`anneal bench` adds each timing to a table, and an interrupted one leaves no job',
  async () => {
    const anneal = workspace();
    const bench = () => anneal.json('bench', '--sizes', 'nano', '--device', 'cpu');
    const timings = [...(await bench()).results, ...(await bench()).results];
    const query = 'SELECT step_ms, common_tokens_per_s FROM results ORDER BY timestamp_utc';
    expect((await anneal.json('tables', 'query', 'Machines', query)).rows).toEqual(
      timings.map(({ step_ms }) => [step_ms, Math.round(768_000 / step_ms)]),
    );

    const interrupted = anneal.start('bench', '--sizes', 'large', '--device', 'cpu');
    await until(() => interrupted.output.stderr.includes('Timing'));
    interrupted.child.kill('SIGINT');
    expect((await interrupted.ended).status).toBe(1);
    expect(await anneal.json('jobs')).toEqual([]);
  },
);
