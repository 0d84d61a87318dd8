import { expect, test } from 'vitest';
import { collect } from '../support/log-readers.ts';
import { fixture, scratchFile, thrownBy } from '../support/scratch.js';

function read(text) {
  const { settings, faults } = collect(scratchFile('hparams.yaml', text));
  return { settings: Object.fromEntries(settings), faults };
}

test("Lightning's own file gives what was saved", () => {
  const { settings, faults } = collect(fixture('logs/lightning-csv/lightning_logs/version_0/hparams.yaml'));
  expect(faults).toEqual([]);
  expect(Object.fromEntries(settings)).toEqual({
    ...{ lr: 1e-5, betas: '[0.9, 0.95]', name: '1e3', resume: null, data: 'data/text', precision: 'HALF' },
    ...{ 'model.layers': 4, 'model.tied': true, 'model.widths': '[64, 128]', 'options.seed': 7 },
    activation: 'torch.nn.modules.activation.GELU',
    prompt: `Once upon a time: ${'and so on, '.repeat(10)}\nthe end é`,
  });
});

const NUMPY = `lr: !!python/object/apply:numpy._core.multiarray.scalar
- !!python/object/apply:numpy.dtype
  args: [f8, false, true]
  state: !!python/tuple [3, <, null]
- !!binary |
  /Knx0k1iUD8=
`;

test.each([
  ['{}\n', {}],
  ['', {}],
  ['\ufeffn: no\r\nlr: 3e-4\r\nclip: .inf\r\n', { n: 'no', lr: 3e-4, clip: 'Infinity' }],
  [NUMPY, { lr: 0.001 }],
  ['a: &id001 [1]\nb: *id001\n', { a: '[1]', b: '[1]' }],
  ['a: &id001 !!python/object:m.Model\n  self: *id001\n  _hooks: 1\n  width: 8\n', { 'a.width': 8 }],
  ['a: !!python/object/new:m.AttributeDict\n  dictitems: {b: 1}\n', { 'a.b': 1 }],
  ['a: !!python/object/apply:collections.OrderedDict\n- - [b, 1]\n', { 'a.b': 1 }],
  ['a: !!python/object/apply:pathlib.PosixPath [/, data]\n', { a: '/data' }],
  ['__proto__: {a: 1}\n', { '__proto__.a': 1 }],
])('%j', (text, settings) => expect(read(text)).toEqual({ settings, faults: [] }));

test.each([
  ['a quote that is not closed', 'b: "cut'],
  ['deep nesting', `b: ${'['.repeat(50_000)}`],
  [
    'aliases that multiply',
    Array.from({ length: 12 }, (_, at) => `k${at}: &a${at + 1} [${`*a${at}, `.repeat(9)}1]\n`).join(''),
  ],
])('%s is noted, and what came before is kept', (_, rest) => {
  expect(read(`a: &a0 1\n${rest}`)).toMatchObject({
    settings: { a: 1 },
    faults: [expect.stringContaining('cannot be read')],
  });
});

test('a file past the limit is refused unread', () => {
  expect(thrownBy(() => read('#'.repeat(1e6 + 1))).code).toBe('past-limit');
});
