/** Tags, notes, alerts and saved views, as the workspace stores them and the terminal shows them. */
import fs from 'node:fs';
import path from 'node:path';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { buildProgram } from '../../cli/main.ts';
import { createApi } from '../../core/api/api.ts';
import { raiseAlert } from '../../core/jobs/store/alerts.ts';
import { annotateJobs } from '../../core/jobs/store/annotations.ts';
import { jobFiles } from '../../core/jobs/store/folder.ts';
import { MAX_NOTE_LENGTH, MAX_TAG_LENGTH, MAX_TAGS } from '../../core/jobs/store/tags.ts';
import { workspacePath } from '../../core/system/paths.ts';
import { runLister, runRow } from '../../core/train/catalog.ts';
import { defaultView } from '../../core/workspace/run-view.ts';
import {
  addView,
  changeView,
  deleteView,
  listViews,
  readPresentView,
  writePresentView,
} from '../../core/workspace/saved-views.ts';
import { makeJob } from '../support/job-folders.js';
import { scratch } from '../support/scratch.js';

beforeEach(() => void vi.stubEnv('ANNEAL_HOME', scratch()));

const job = (name) => makeJob(path.join(scratch(), name), { kind: 'command', name, task: { argv: ['t'] } });

/** `anneal` returns what the command printed last. */
function terminal() {
  const { call, close } = createApi();
  const [out, said] = [process.stdout, process.stderr].map((to) =>
    vi.spyOn(to, 'write').mockReturnValue(true),
  );
  onTestFinished(() => (out.mockRestore(), said.mockRestore(), close()));
  async function anneal(...words) {
    await buildProgram(call).parseAsync(words, { from: 'user' });
    return out.mock.lastCall[0];
  }
  return { anneal, said };
}

test("the terminal tells a job's alert in the list, and once with its log", async () => {
  const alert = { kind: 'loss-not-finite', message: 'The loss is NaN.' };
  raiseAlert((await job('a')).folder, 1, alert.kind, alert.message);
  const { anneal, said } = terminal();
  expect(await anneal('jobs')).toContain('done, NaN loss');
  expect(JSON.parse(await anneal('logs', 'a', '--follow', '--json')).alerts).toEqual([alert]);
  expect(said.mock.calls).toEqual([['warning: The loss is NaN.\n']]);
});

describe('tags and notes', () => {
  test('are set, listed and removed from the terminal, and stay as they were typed', async () => {
    const [{ id }] = [await job('a'), await job('b')];
    const { anneal } = terminal();
    const odd = '{setting:lr} {window:x}';
    expect(await anneal('tag', 'a', ' base,  big  model', 'base', odd)).toBe(`base, big model, ${odd}\n`);
    await anneal('note', 'a', `one\r\n${odd}`);
    await anneal('tag', 'b', 'base');
    expect(await anneal('note', 'a')).toBe(`one\n${odd}\n`);
    expect(JSON.parse(await anneal('jobs', '--tag', 'base', '--tag', odd, '--json'))).toMatchObject([
      { id, tags: ['base', 'big model', odd], user_note: `one\n${odd}`, note: null },
    ]);
    await anneal('tag', 'a', '--remove', 'base', odd);
    expect(JSON.parse(await anneal('note', 'a', '', '--json'))).toEqual({
      id,
      tags: ['big model'],
      user_note: '',
    });
    expect(await anneal('jobs', '--tag', 'none')).toBe('No job is tagged none.\n');
    await expect(anneal('tag', 'a', ' , ')).rejects.toMatchObject({ code: 'bad-tag' });
  });

  test('that two writers add are all kept, and the list notices', async () => {
    const entry = await job('a');
    const list = runLister();
    const [before] = list();
    expect(list()[0]).toBe(before);
    await Promise.all(
      [{ add: ['e\u0301'] }, { add: ['é', 'x'] }, { note: 'n' }].map((change) =>
        annotateJobs([entry], change),
      ),
    );
    expect(list()[0].annotations).toEqual({ tags: ['é', 'x'], note: 'n' });
  });

  test.each([
    [{ add: ['x'.repeat(MAX_TAG_LENGTH + 1)] }, 'bad-tag'],
    [{ add: ['a\x1b[2J'] }, 'bad-tag'],
    [{ add: ['one more'] }, 'too-many-tags'],
    [{ note: 'x'.repeat(MAX_NOTE_LENGTH + 1) }, 'note-too-long'],
  ])('past a limit change no job (%#)', async (change, code) => {
    const [empty, full] = [await job('a'), await job('b')];
    await annotateJobs([full], { add: Array.from({ length: MAX_TAGS }, (_, n) => `t${n}`) });
    await expect(annotateJobs([empty, full], change)).rejects.toMatchObject({ code });
    expect(runRow(empty).annotations).toEqual({ tags: [], note: '' });
  });

  test("that cannot be read leave the job listed, and a newer Anneal's are not replaced", async () => {
    const entry = await job('a');
    const file = jobFiles(entry.folder).annotations;
    fs.writeFileSync(file, '{"version": 2}');
    expect(runRow(entry)).toMatchObject({ state: 'done', damage: [expect.stringContaining('newer Anneal')] });
    await expect(annotateJobs([entry], { add: ['x'] })).rejects.toMatchObject({ code: 'newer-format' });
    fs.writeFileSync(file, '{');
    expect(runRow(entry)).toMatchObject({ state: 'done', damage: [expect.stringContaining('is damaged')] });
    await annotateJobs([entry], { add: ['x'] });
    expect(runRow(entry)).toMatchObject({ annotations: { tags: ['x'] }, damage: [] });
  });
});

describe('views', () => {
  const view = (search) => ({ ...defaultView(), search });
  const stored = () => listViews().saved.map(({ name, view }) => [name, view.search]);

  test("of two windows keep each other's changes", async () => {
    const [first, second] = await Promise.all([addView('../b', view('1')), addView('a', view('2'))]);
    await Promise.all([changeView(first.id, { name: 'c' }), changeView(first.id, { view: view('3') })]);
    expect(stored()).toEqual([
      ['a', '2'],
      ['c', '3'],
    ]);
    await expect(addView('a', view(''))).rejects.toMatchObject({ code: 'duplicate-name' });
    await deleteView(second.id);
    await expect(changeView(second.id, { name: 'd' })).rejects.toMatchObject({ code: 'no-such-view' });
    expect(stored()).toEqual([['c', '3']]);
  });

  test('that are damaged cost no other', async () => {
    const [{ id }] = [await addView('a', view('1')), await addView('b', view('2'))];
    writePresentView({ view: view('3'), savedAs: id });
    expect(readPresentView()).toEqual({ view: view('3'), savedAs: id });
    for (const name of [id, 'present']) fs.writeFileSync(workspacePath('run-views', `${name}.json`), '');
    expect([stored(), readPresentView()]).toEqual([[['b', '2']], null]);
    expect(listViews().unreadable).toMatchObject([{ id, problem: { code: 'damaged-file' } }]);
    await deleteView(id);
    expect(listViews().unreadable).toEqual([]);
  });
});
