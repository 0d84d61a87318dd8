/** It is here because the fuzzer's threads run the sources as they are, which the runtime's Node can. */
import { expect, test } from 'vitest';
import { fuzz } from '../fuzz/fuzz.js';
import { TARGETS } from '../fuzz/targets.js';
import { repeats } from '../support/quick.js';

test.each(Object.keys(TARGETS))('%s: damaged input is read or refused in words, quickly', async (target) => {
  expect((await fuzz(target, repeats(40, 500), 1))?.fault).toBeUndefined();
});

const THROWN = [['null.x', /TypeError/]];
const PAST_A_CAP = [
  ['for (;;);', /too long/],
  ['for (const all = []; ; ) all.push(Array(1e6).fill(1));', /memory/],
  ['globalThis.kept = Buffer.alloc(3e8);', /too much memory/],
];

test.each(repeats(THROWN, [...THROWN, ...PAST_A_CAP]))('the fuzzer catches `%s`', async (planted, fault) => {
  expect(
    (await fuzz('planted', 0, 1, { planted, ms: planted.endsWith(';);') ? 200 : undefined })).fault,
  ).toMatch(fault);
});
