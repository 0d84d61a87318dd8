import fs from 'node:fs';
import path from 'node:path';
import Papa from 'papaparse';
import { localServer, standIns, TEXT } from '../support/anneal.js';
import { chatModel } from '../support/chat-model.js';
import { filesOf, localHub } from '../support/hub.js';
import { isSoak, QUICK_COMPILER } from '../support/quick.js';
import { fixture, readJson, scratch } from '../support/scratch.js';
import { expect, test } from './workbench.js';

const MARKUP = '=<img src=x onerror=alert(1)>';
const parse = (csv) => Papa.parse(csv, { header: true, skipEmptyLines: true }).data;

test('filter, sort, compare and export runs, beside a damaged one', async ({ anneal, open }) => {
  await anneal.train('--steps', 40, '--name', 'long');
  // The same settings and the same number of characters give another tokenizer here.
  fs.writeFileSync(anneal.at('text.txt'), TEXT.replaceAll('S', 'Z'));
  await anneal.train('--steps', 10, '--name', MARKUP, '--batch-size', 8);
  const damaged = await anneal.train('--steps', 1);
  fs.writeFileSync(path.join(damaged.out, 'job.json'), '{');

  const app = await open();
  const { page } = app;
  const names = page.getByRole('table', { name: 'Runs' }).getByRole('link');
  await expect(names).toHaveText([damaged.id, MARKUP, 'long']);
  for (const width of [1280, 1024, 900]) {
    await page.setViewportSize({ width, height: 700 });
    expect((await page.getByRole('cell', { name: 'long', exact: true }).boundingBox()).width).toBeGreaterThan(
      150,
    );
  }
  await app.button('Best loss').click();
  await expect(names).toHaveText(['long', MARKUP, damaged.id]);
  await app.fill({ 'Filter runs': 'LON' });
  await expect(names).toHaveText(['long']);
  await app.fill({ 'Filter runs': '' });
  await page.getByLabel('Filter by state').selectOption('done');
  const exported = parse(await app.saved(() => app.button('Export CSV').click()));
  expect(exported.map(({ name, batch_size, step }) => [name, batch_size, step])).toEqual([
    ['long', '4', '40'],
    [`'${MARKUP}`, '8', '10'],
  ]);

  for (const name of ['long', MARKUP]) await page.getByLabel(`Compare ${name}`).check();
  await expect(page.getByRole('table', { name: 'Settings that differ' }).getByRole('rowheader')).toHaveText([
    'Length',
    'Batch size',
  ]);
  await expect(page.getByRole('note')).toContainText('These runs have different tokenizers');
  await app.fill({ Metric: 'loss' });
  await page.keyboard.press('Enter');
  await page.getByLabel('Against').selectOption('Tokens');
  await expect(page.locator('[aria-busy=true]')).toHaveCount(0);
  await expect(page.getByRole('figure')).toHaveAttribute('data-points', '40');
  const points = parse(await app.saved(() => app.button('CSV').click()));
  expect(points.filter(({ line }) => line === 'long').at(-1).Tokens).toBe(String(40 * 4 * 16));
  expect(parse(await app.saved(() => app.button('Export metrics').click()))).toHaveLength(50);
  await expect(page.locator('main img')).toHaveCount(0);
  await app.checkScreen();

  const plot = await page.locator('.u-over').boundingBox();
  // Only the long run reaches this far.
  await page.mouse.move(plot.x + plot.width - 5, plot.y + 50);
  await expect(page.getByRole('tooltip')).toHaveText(/^Tokens 2,560\s*long\s*\d\.\d+\s*$/);
  await page.mouse.move(plot.x + 50, plot.y + 50);
  await page.mouse.down();
  await page.mouse.move(plot.x + 250, plot.y + 50, { steps: 4 });
  await page.mouse.up();
  await app.button('Reset zoom').click();
  await app.button('Log y').click();
  expect(await app.saved(() => app.button('PNG').click())).toContain('PNG');

  await page.getByLabel('Filter by state').selectOption('failed');
  await page.getByLabel('Tick all that are shown').check();
  await expect(page.getByText(`Without this series: ${damaged.id}.`)).toBeVisible();
  await expect(page.getByRole('figure')).toHaveAttribute('data-lines', '2');
  await app.link(damaged.id).click();
  await expect(page.getByRole('alert')).toContainText('job.json is damaged');
});

test('rename, clone, continue and delete a run', async ({ anneal, open }) => {
  const out = scratch({ 'notes.txt': 'mine' });
  await anneal.train('--steps', 10, '--name', 'first', '--out', out);
  const app = await open();
  const { page } = app;
  await app.link('first').click();
  await app.button('Rename').click();
  await app.fill({ Name: 'base' });
  await page.keyboard.press('Enter');
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('base');

  await app.button('Clone').click();
  await expect(page.getByLabel('Width')).toHaveValue('16');
  await expect(page.getByLabel('Name')).toHaveValue('base copy');
  await page.goBack();
  await app.button('Continue').click();
  await expect(page.getByLabel('Width')).toBeDisabled();
  await app.button('Start').click();
  await expect(page.getByTestId('state')).toHaveText('done');
  await expect(page.getByTestId('Step')).toHaveText('20');
  await app.link('Runs').click();
  await app.link('New run').click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('New run');

  await app.link('Runs').click();
  await app.link('base').click();
  fs.writeFileSync(path.join(out, 'checkpoints/step-10/loss.png'), 'mine');
  await app.button('Delete').click();
  await expect(page.getByRole('region', { name: 'Deleted for good' })).toContainText('attempts, checkpoints');
  await expect(page.getByRole('region', { name: 'Stays' })).toContainText(
    'checkpoints/step-10/loss.png, notes.txt',
  );
  await app.checkScreen();
  await page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click();
  await expect(page.getByRole('table', { name: 'Runs' }).getByRole('link')).toHaveText(['base continued']);
  await expect(page.getByRole('note')).toContainText(
    'did not write them: checkpoints/step-10/loss.png, notes.txt',
  );
  expect(fs.readdirSync(path.join(out, 'checkpoints'), { recursive: true })).toEqual([
    'step-10',
    'step-10/loss.png',
  ]);
  expect(fs.readdirSync(out)).toEqual(['checkpoints', 'notes.txt']);
  await app.button('Dismiss').click();

  await app.link('Playground').click();
  await app.fill({ Prompt: 'é' });
  await app.button('Generate').click();
  await expect(page.getByRole('alert')).toContainText('"é" (U+00E9)');
});

test('a dropped GPT-2 folder opens in the playground, where a long text can be stopped', async ({ open }) => {
  const app = await open();
  await app.link('Playground').click();
  await expect(app.page.getByText('Drop a checkpoint to sample from it')).toBeVisible();
  await app.checkScreen();
  await app.drop(fixture('gpt2'));
  await expect(app.page.getByText('bpe tokens, context 16')).toBeVisible();
  await app.fill({ 'Max tokens': 1_000_000 });
  await app.page.getByLabel('Go on past the end-of-text token').check();
  await app.button('Generate').click();
  await expect(app.page.getByTestId('output').locator('span').nth(1)).toBeAttached();
  await app.button('Stop').click();
  await app.fill({ 'Max tokens': 5 });
  await app.button('Generate').click();
  await expect(app.page.getByText(/^\s*5 tokens/)).toBeVisible();
});

test('the playground scores a model on a dropped task and on the example', async ({ open }) => {
  const app = await open();
  await app.page.evaluate(
    (hash) => (location.hash = hash),
    `#/playground/${encodeURIComponent(fixture('gpt2'))}`,
  );
  await app.link('Tasks').click();
  await expect(app.page.getByText('Drop a task file to score this model')).toBeVisible();
  await app.checkScreen();
  await app.button('Try the example').click();
  await expect(app.button('Remove fable-names.jsonl')).toBeVisible();
  await app.link('Text').click();
  await app.drop(fixture('tasks/joined.jsonl'));
  await expect(app.button('Remove joined.jsonl')).toBeVisible();
  await app.button('Score').click();
  const scores = app.page.getByRole('table', { name: 'Task scores' });
  const { acc_norm } = readJson(fixture('tasks/recorded.json')).plain.tasks.joined;
  await expect(scores).toContainText(
    new RegExp(`fable-names\\s*200.*joined\\s*10.*%\\s*${(100 * acc_norm).toFixed(1)} ±`),
  );
  await app.checkScreen();

  await app.fill({ Context: 2 });
  await expect(scores).toBeHidden();
  await app.button('Score').click();
  await expect(app.page.getByRole('alert')).toContainText('looks at only 2');
});

test("a browser chooses files on the host's own disk", async ({ anneal, open }, { project }) => {
  test.skip(project.name === 'electron', "Electron has the system's dialog.");
  const app = await open();
  await app.button('Choose files').click();
  await expect(app.page.getByLabel('Folder', { exact: true })).not.toHaveValue('');
  await app.fill({ Folder: anneal.cwd });
  await app.page.getByLabel('text.txt').check();
  await app.checkScreen();
  await app.button('Use 1 file').click();
  await expect(app.page.getByTestId('excerpt')).toContainText('Smith 0');

  const other = scratch({ 'corpus/a.txt': TEXT, 'b.txt': TEXT });
  await app.button('Choose a folder').click();
  await app.fill({ Folder: path.join(other, 'corpse') });
  await app.button('Use this folder').click();
  await expect(app.page.getByRole('dialog').getByRole('alert')).toContainText('corpse does not exist');
  await app.fill({ Folder: path.join(other, 'corpus') });
  await app.button('Use this folder').click();
  await expect(app.button('Remove corpus')).toBeVisible();
  await app.button('Choose files').click();
  await app.fill({ Folder: path.join(other, 'b.txt') });
  await app.button('Use 1 file').click();
  await expect(app.button('Remove b.txt')).toBeVisible();
});

test('the Shakespeare button refuses a download with the wrong hash', async ({ anneal, open }) => {
  const { url, requests } = await localServer({ '/input.txt': 'Not the plays.' });
  anneal.env.ANNEAL_SHAKESPEARE_URL = `${url}/input.txt`;
  const app = await open();
  await app.button('Get tiny Shakespeare').click();
  await expect(app.page.getByRole('alert')).toContainText('does not have the expected SHA-256');
  expect(requests).toEqual(['/input.txt']);
});

test('the Engine screen says what is lacking, and installs it with progress', async ({ anneal, open }) => {
  test.skip(process.platform !== 'linux', 'Only Linux has a native runtime.');
  // The real environment, linked and not downloaded again. The binding is compiled for real.
  const [real] = (await anneal.json('runtime', 'install')).runtimes;
  const held = path.join(scratch({ held: '' }), 'held');
  const tools = standIns({
    // With its object files cached, it might be done before its progress is seen.
    compiler: `while [ -e '${held}' ]; do sleep 0.1; done; exec '${QUICK_COMPILER.CXX}' "$@"`,
    micromamba: `sleep 1; ln -s '${real.folder}/env' "$4"`,
    'nvidia-smi': 'echo "No devices were found"; exit 6',
  });
  Object.assign(anneal.env, {
    CXX: path.join(tools, 'compiler'),
    ANNEAL_RUNTIME: scratch(),
    PATH: tools + path.delimiter + process.env.PATH,
  });
  const app = await open();
  await app.page.getByRole('link', { name: 'not installed yet' }).click();
  await expect(app.page.getByTestId('GPU')).toContainText('No devices were found');
  await app.checkScreen();
  await expect(app.page.getByRole('button', { name: 'Install' })).toHaveCount(1);
  await app.page.getByTestId('Native engine').getByRole('button', { name: 'Install' }).click();
  await expect(app.page.getByRole('progressbar', { name: 'Compiling' })).toBeVisible();
  fs.rmSync(held);
  await expect(app.page.getByTestId('Native engine')).toContainText('TensorFlow 2.19.1');
  await expect(app.page.getByRole('link', { name: 'not installed yet' })).toBeHidden();
});

test('a model is fetched by its name and chats, and a data set is fetched to fine-tune it on', async ({
  anneal,
  open,
}) => {
  const hub = await localHub({
    'lab/smith': filesOf(chatModel()),
    'datasets/lab/tales': { 'train-0.txt': TEXT, 'train-1.txt': TEXT, 'validation.txt': TEXT },
  });
  Object.assign(anneal.env, hub.environment);
  const app = await open();
  await app.link('Playground').click();
  await app.button('From Hugging Face').click();
  await app.fill({ Name: 'lab/smyth' });
  await app.button('Fetch').click();
  await expect(app.page.getByRole('alert')).toContainText('has no model lab/smyth');
  await app.checkScreen();
  await app.fill({ Name: 'lab/smith' });
  await expect(app.page.getByRole('dialog').getByTestId('command')).toHaveText('anneal fetch lab/smith');
  await app.button('Fetch').click();
  await expect(app.page.getByRole('dialog')).toBeHidden();
  await expect(app.page.getByLabel('Model', { exact: true }).locator(':checked')).toHaveText('lab/smith');

  const turns = app.page.getByTestId('turn');
  await app.fill({ 'System message': 'Be brief.', 'Max tokens': 5, Temperature: 0 });
  for (const message of ['<b>Hi</b>', 'Again']) {
    await app.fill({ Message: message });
    await app.button('Send').click();
    await expect(app.page.getByRole('region', { name: 'Chat' }).getByRole('status').first()).toContainText(
      'Stopped at',
    );
  }
  await expect(turns).toContainText(['<b>Hi</b>', 'Model', 'Again', 'Model']);
  await app.checkScreen();
  const said = await turns.allTextContents();
  await app.page.reload();
  await expect(turns).toHaveText(said);
  await expect(app.page.getByLabel('System message')).toHaveValue('Be brief.');
  await app.button('New chat').click();
  await expect(turns).toHaveCount(0);

  await app.button('Fine-tune').click();
  await app.button('Fetch a data set').click();
  await app.fill({ 'Data set': 'lab/tales', 'Size limit': '1 kB' });
  await app.button('Fetch').click();
  await expect(app.page.getByRole('dialog').getByRole('alert')).toContainText('one file of each split');
  await app.checkScreen();
  await app.fill({ 'Size limit': '30 kB' });
  await app.button('Fetch').click();
  await expect(app.page.getByText('train 1 of 2 files')).toBeVisible();
  await expect(app.button('Remove lab--tales')).toBeVisible();
});

test('this machine is timed, and the result leads to its table', async ({ open }) => {
  test.skip(!isSoak, '`npm test` times a server, in remote-run.test.js.');
  const app = await open();
  await app.link('Engine').click();
  await app.button('Time this machine').click();
  await app.link('Compare machines').waitFor({ timeout: 200_000 });
  await expect(app.page.getByRole('region', { name: 'Speed' }).getByRole('row')).toHaveCount(4);
  await app.checkScreen();
  await app.link('Compare machines').click();
  await expect(app.page.getByRole('heading', { level: 1 })).toContainText('Machines');
  await expect(app.page.getByText('GPT, ').first()).toBeAttached();
  await app.checkScreen();
});
