/** Studies and packs as jobs. */
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { hostAt, TINY, until, workspace } from '../support/anneal.js';
import { processesOf } from '../support/fire.js';
import { gpt2Folder, matrix, noise, safetensors } from '../support/weights.js';

const largeModel = () =>
  safetensors([['w', { dtype: 'F32', shape: [1000, 1000], bytes: noise(1e6).buffer }]]);

/** Suspends the study that writes into `results` once it is at work, so that it cannot end by itself. */
async function suspendStudy(anneal) {
  const files = () => fs.readdirSync(anneal.at('results'), { recursive: true });
  await until(() => fs.existsSync(anneal.at('results')) && files().some((name) => name.endsWith('baseline')));
  const { pid } = processesOf(anneal).find(({ role }) => role === 'weights');
  process.kill(pid, 'SIGSTOP');
  return { job: (await anneal.json('jobs')).at(-1), resume: () => process.kill(pid, 'SIGCONT') };
}

test('a pack starts beside a training run, and deleting its job keeps it', async () => {
  const anneal = workspace();
  const run = await anneal.json('train', '--data', 'text.txt', TINY, '--steps', 1e7, '--detach');
  const { bytes, out } = await anneal.json('weights', 'pack', gpt2Folder(), '--out', 'a.zip');
  const [training, pack] = await anneal.json('jobs');
  expect(training).toMatchObject({ id: run.id, state: 'running' });
  expect(pack).toMatchObject({ kind: 'pack', name: 'Pack a.zip', state: 'done', progress: null });
  await anneal.json('stop', run.id, '--force');

  expect((await anneal.run('delete', pack.id)).stderr).toContain(`Stays:\n  The pack itself: ${out}.`);
  expect((await anneal.json('delete', pack.id, '--yes')).notes).toEqual([]);
  expect([fs.existsSync(pack.folder), fs.statSync(out).size]).toEqual([false, bytes]);
});

test('bad input makes no job, and a refusal that needs the work ends its job', async () => {
  const anneal = workspace();
  const model = safetensors([['w', matrix(20, 20)]]);
  const outcome = async (...words) => {
    const { status, stdout } = await anneal.run('weights', words, '--json');
    return [status, JSON.parse(stdout).error.code];
  };
  expect(await outcome('pack', model, '--out', 'text.txt', '--detach')).toEqual([2, 'out-taken']);
  expect(await outcome('study', model, '--out', 's', '--data', 'gone.txt')).toEqual([2, 'no-such-path']);
  expect(await outcome('pack', model, '--out', 'a.zip', '--bits', 0.1)).toEqual([2, 'too-few-bits']);
  expect(await anneal.json('jobs')).toMatchObject([{ state: 'failed', error: { code: 'too-few-bits' } }]);
});

test('Ctrl-C stops a study, and neither that nor a kill leaves any of its files', async () => {
  const anneal = workspace();
  const study = ['weights', 'study', largeModel(), '--out', 'results/study'];
  const { child, ended } = anneal.start(study);
  const { job } = await suspendStudy(anneal);
  expect(job).toMatchObject({ kind: 'study', state: 'running', progress: { text: expect.any(String) } });
  child.kill('SIGINT');
  expect((await ended).status).toBe(130);
  expect([await anneal.stateOf(job.id), fs.readdirSync(anneal.at('results'))]).toEqual(['stopped', []]);

  const { id } = await anneal.json(study, '--detach');
  await suspendStudy(anneal);
  await anneal.json('stop', id, '--force');
  await anneal.json('delete', id, '--yes');
  expect(fs.readdirSync(anneal.at('results'))).toEqual([]);
});

test('a study outlives its host, and the next one follows it to its result', async () => {
  const anneal = workspace();
  const first = await anneal.serve();
  const input = { path: largeModel(), out: 'results/study', comparisons: false };
  const asked = (await hostAt(first.url))('weights.study', input).catch(({ code }) => code);
  const { job, resume } = await suspendStudy(anneal);
  first.child.kill('SIGTERM');
  expect(await asked).toBe('disconnected');

  const call = await hostAt((await anneal.serve()).url);
  expect(await call('weights.jobs', {})).toMatchObject([{ id: job.id, out: anneal.at('results/study') }]);
  const following = call('weights.followStudy', { id: job.id });
  resume();
  expect((await following).conditions).toHaveLength(18);
  expect(fs.readdirSync(anneal.at('results'))).toEqual(['study']);
});
