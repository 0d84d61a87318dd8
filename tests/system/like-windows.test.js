/** A run's whole life, in processes that meet the refusals of Windows. It does not prove that Anneal runs there. */
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { savedSteps } from '../../core/train/run/checkpoints.ts';
import { attemptFile, readRows, ROOT, TINY, until, workspace } from '../support/anneal.js';
import { scratch } from '../support/scratch.js';

test.runIf(process.platform === 'linux')(
  'a run trains past a checkpoint that is being read, is killed, resumes, is charted and is deleted',
  async () => {
    const folder = scratch({ faults: '', [process.pid]: '' });
    const NODE_OPTIONS = `--require ${JSON.stringify(path.join(ROOT, 'tests/support/like-windows.cjs'))}`;
    const anneal = workspace({ LIKE_WINDOWS: folder, NODE_OPTIONS });
    const run = anneal.at('run');
    const flags = ['--steps', 1e6, '--eval-interval', 10, '--engine', 'portable', '--out', 'run'];
    const training = anneal.start('train', '--data', 'text.txt', TINY, flags);

    // Neither can be replaced or moved while it is open.
    const step = await until(() => savedSteps(run).find((each) => each > 0));
    const open = [
      attemptFile(run, 1, 'progress.json'),
      path.join(run, `checkpoints/step-${step}/model.safetensors`),
    ].map((file) => fs.openSync(file, 'r'));
    await until(() => savedSteps(run)[0] >= step + 30 || training.child.exitCode !== null);
    expect(savedSteps(run)).toContain(step);
    open.forEach((descriptor) => fs.closeSync(descriptor));
    expect(await anneal.json('stop', 'run', '--force')).toMatchObject({ state: 'stopped' });

    const [saved] = savedSteps(run);
    anneal.start('train', '--resume', 'run');
    const first = await until(() => readRows(attemptFile(run, 2, 'metrics.jsonl')).at(0));
    expect(first.step).toBe(saved + 1);
    expect(await anneal.json('stop', 'run')).toMatchObject({ state: 'stopped' });
    expect((await anneal.run('metrics', 'run')).stdout).toContain('val_loss');
    await anneal.json('delete', 'run', '--yes');
    expect([fs.existsSync(run), fs.readFileSync(path.join(folder, 'faults'), 'utf8')]).toEqual([false, '']);
  },
);
