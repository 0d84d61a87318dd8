import fs from 'node:fs';
import { extractText, getDocumentProxy } from 'unpdf';
import { expect, test } from 'vitest';
import { figurePdf } from '../../core/charts/pdf.ts';
import { workspace } from '../support/anneal.js';
import { grid, LENGTHS, pointsCsv } from '../support/scaling.js';

// PDF.js expects this global, which Node 20 lacks.
globalThis.Iterator ??= Object.assign(function () {}, {
  prototype: Object.getPrototypeOf(Object.getPrototypeOf([].values())),
});

async function pagesOf(bytes) {
  const source = Buffer.from(bytes).toString('latin1');
  // Every font is embedded, and nothing is a picture.
  expect(source.match(/\/FontFile2/g)).toHaveLength(source.match(/\/Type \/FontDescriptor/g).length);
  expect(source).not.toMatch(/\/Subtype \/(Type1|Image)/);
  return (await extractText(await getDocumentProxy(new Uint8Array(bytes)))).text;
}

test('fit draws a PDF with a page for each chart', async () => {
  const anneal = workspace();
  fs.writeFileSync(anneal.at('runs.csv'), pointsCsv(grid([1e8], LENGTHS)));
  await anneal.json('fit', 'runs.csv', '--pdf', 'law.pdf');
  expect(await pagesOf(fs.readFileSync(anneal.at('law.pdf')))).toEqual([
    expect.stringMatching(/^Final loss against tokens/),
    expect.stringMatching(/^Final loss against FLOPs/),
  ]);
});

test("a PDF holds the user's text as text", async () => {
  const label = '<image href="x"/> α ± проза & (';
  const lines = [{ label, colour: 0, x: [0], y: [1] }];
  const bars = [{ label, colour: 0, value: 1, low: 1, high: 1, remark: '' }];
  const [chart, ranking] = await pagesOf(
    await figurePdf([
      { title: 'Δ loss', xLabel: '', yLabel: 'Loss', categories: ['30 % sums'], lines },
      { title: 'Ranking', subtitle: '', bars },
    ]),
  );
  for (const text of ['Δ loss', '30 % sums', label]) expect(chart).toContain(text);
  expect(ranking).toContain(label);
});
