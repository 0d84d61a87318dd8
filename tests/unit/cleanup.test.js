import fs from 'node:fs';
import path from 'node:path';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { receiveUpload } from '../../cli/serve/uploads.ts';
import { jobRegistry } from '../../core/jobs/store/registry.ts';
import { openSweep } from '../../core/sweep/control.ts';
import { savedSteps } from '../../core/train/run/checkpoints.ts';
import { CLEANUP_KIND_NAMES } from '../../core/workspace/cleanup-kinds.ts';
import { cleanUp, diskUsage } from '../../core/workspace/disk-usage.ts';
import { forgetMissing } from '../../core/workspace/missing.ts';
import { writeExit } from '../../core/jobs/store/folder.ts';
import { DONE, makeJob } from '../support/job-folders.js';
import { damage, plant, releasedWorkspace } from '../support/released.js';
import { fixture, readJson } from '../support/scratch.js';

function clean(...kinds) {
  const notes = [];
  return { freed: cleanUp(kinds, (note) => notes.push(note)), notes: notes.join('\n') };
}

const age = (folder) => fs.utimesSync(folder, ...Array(2).fill(new Date(Date.now() - 2 * 86_400_000)));
const upload = (drop, name) =>
  receiveUpload(new URLSearchParams({ drop, path: name }), Readable.from('text'));

/** The finished run, with checkpoints at the steps 5 and 10 before its last at 20. */
function runWithOlderCheckpoints() {
  const { folder } = releasedWorkspace().finished;
  const at = (step, name = '') => path.join(folder, 'checkpoints', `step-${step}`, name);
  for (const step of [5, 10]) {
    fs.cpSync(at(20), at(step), { recursive: true });
    plant(at(step, 'training.json'), JSON.stringify({ ...readJson(at(20, 'training.json')), step }));
  }
  return { folder, at };
}

test.each([
  [[], [20], ''],
  [[20], [20, 10], 'step-10, the newest intact one, stays'],
  [[20, 10], [20, 5], 'step-5, the newest intact one, stays'],
  [[20, 10, 5], [20, 10, 5], 'all of its run stay'],
])('with the checkpoints %j damaged, %j stay', (damaged, left, note) => {
  const { folder, at } = runWithOlderCheckpoints();
  for (const step of damaged) damage(at(step, 'model.safetensors'));
  const { notes } = clean('checkpoints');
  expect(savedSteps(folder)).toEqual(left);
  expect(notes).toMatch(note ? new RegExp(`step-20 is damaged.*${note}`) : /^$/);
});

test('a fetched model stays while a pack is being made', async () => {
  releasedWorkspace();
  const model = path.join(process.env.ANNEAL_HOME, 'models', 'lab--tiny');
  fs.cpSync(fixture('gpt2'), model, { recursive: true });
  const { folder } = await makeJob(jobRegistry.home('packing'), { kind: 'pack', exit: null });
  expect(clean('models')).toMatchObject({ freed: 0, notes: expect.stringContaining('may be reading') });
  writeExit(folder, 1, DONE);
  expect(clean('models').freed).toBeGreaterThan(0);
});

test("the user's files stay wherever they lie, and it says so", async () => {
  const { folder, at } = runWithOlderCheckpoints();
  const home = (...parts) => path.join(process.env.ANNEAL_HOME, ...parts);
  for (const name of ['lab--tiny', 'my-model'])
    fs.cpSync(fixture('gpt2'), home('models', name), { recursive: true });
  await upload('0000aaaa', 'notes/a.txt');
  const mine = [
    at(10, 'plot.png'),
    home('models', 'lab--tiny', 'notes.md'),
    home('uploads', '0000aaaa', 'notes', 'b.txt'),
    home('uploads', 'mine', 'a.txt'),
    home('bundles', 'notes', 'worker.mjs'),
    home('cache', 'corpora', 'notes', 'lock'),
    home('cache', 'programs', 'notes.txt'),
    home('cache', 'unpacked', 'mine', 'model.safetensors'),
  ].map((file) => plant(file));
  for (const name of ['0000aaaa', 'mine']) age(home('uploads', name));

  const { spare } = diskUsage();
  const { freed, notes } = clean(...CLEANUP_KIND_NAMES);
  expect(freed).toBe(Object.values(spare).reduce((a, b) => a + b));
  expect(
    [...mine, home('models', 'my-model', 'model.safetensors')].filter((file) => !fs.existsSync(file)),
  ).toEqual([]);
  for (const name of ['plot.png', 'notes.md', 'b.txt']) expect(notes).toContain(name);
  expect(savedSteps(folder)).toEqual([20]);
  expect(fs.existsSync(home('models', 'lab--tiny', 'model.safetensors'))).toBe(false);
  expect(fs.readdirSync(home('uploads', '0000aaaa', 'notes'))).toEqual(['b.txt']);
});

test('an upload stays while a sweep lies in it, or a study names it', async () => {
  const { at, sweep } = releasedWorkspace();
  const drops = ['0000aaaa', '1111bbbb', '2222cccc'];
  for (const drop of drops) plant(at('uploads', drop, 'sweep.json'));
  fs.renameSync(sweep, at('uploads', drops[0], 'out'));
  await openSweep(at('uploads', drops[0], 'out'));
  forgetMissing();
  plant(
    at('studies', 'a', 'report.json'),
    JSON.stringify({ source: { path: at('uploads', drops[1], 'm') } }),
  );
  for (const drop of drops) age(at('uploads', drop));
  clean('uploads');
  expect(fs.readdirSync(at('uploads'))).toEqual(drops.slice(0, 2));
  expect(fs.existsSync(at('uploads', drops[0], 'out', 'anneal-sweep.json'))).toBe(true);
});

test('what a run on an absent drive may need stays, until the run is forgotten', async () => {
  const { root, at, stopped } = releasedWorkspace();
  const drive = path.join(root, 'drive');
  fs.mkdirSync(drive);
  fs.renameSync(stopped.folder, path.join(drive, 'run'));
  await jobRegistry.register([path.join(drive, 'run')]);
  age(path.dirname(plant(at('uploads', '0000aaaa', 'text.txt'))));
  fs.renameSync(drive, `${drive} elsewhere`);
  fs.mkdirSync(drive);

  expect(diskUsage()).toMatchObject({ missing: [path.join(drive, 'run')], spare: { caches: 0, uploads: 0 } });
  expect(clean('caches', 'uploads')).toEqual({ freed: 0, notes: expect.stringContaining(drive) });
  forgetMissing();
  expect(diskUsage()).toMatchObject({ missing: [], notes: [], spare: { uploads: 4 } });
  expect(clean('caches').freed).toBeGreaterThan(10_000);
});
