/** The bytecode that the built programs keep, to start sooner. */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { ROOT } from '../support/anneal.js';
import { scratch } from '../support/scratch.js';

function program(environment = {}) {
  const folder = scratch({
    'main.cjs': `console.log(require('./word.cjs'), require('./word.cjs'), require('node:path').basename(__filename));`,
    'word.cjs': `module.exports = 'iron' + (globalThis.loads = (globalThis.loads ?? 0) + 1);`,
  });
  const cache = path.join(folder, `anneal-bytecode-${process.getuid()}`);
  const start = ['-e', 'require(process.argv[1]).load(process.argv[2])'];
  const args = [...start, path.join(ROOT, 'dist/node/load.cjs'), path.join(folder, 'main.cjs')];
  const env = { ...process.env, NODE_DISABLE_COMPILE_CACHE: '', TMPDIR: folder, ...environment };
  return {
    folder,
    cache,
    run: () => execFileSync(process.execPath, args, { env, encoding: 'utf8' }),
    stored: () => fs.readdirSync(cache).map((name) => path.join(cache, name)),
  };
}
const OUTPUT = 'iron1 iron1 main.cjs\n';

describe.skipIf(process.platform === 'win32')('bytecode', () => {
  test('is made once, and again when it is damaged or its source has changed', () => {
    const { folder, run, stored } = program();
    const inodes = () => stored().map((file) => fs.statSync(file).ino);
    expect(run()).toBe(OUTPUT);
    const first = inodes();
    expect([first.length, run(), inodes()]).toEqual([2, OUTPUT, first]);

    const word = stored()[1];
    fs.writeFileSync(word, fs.readFileSync(word, 'latin1').replace('iron', 'zinc'), 'latin1');
    fs.truncateSync(stored()[0], 2);
    expect(run()).toBe(OUTPUT);
    expect(fs.readFileSync(word, 'latin1')).toContain('iron');

    // V8 itself would only notice another length.
    const source = path.join(folder, 'word.cjs');
    fs.writeFileSync(source, fs.readFileSync(source, 'utf8').replace('iron', 'gold'));
    expect(run()).toBe('gold1 gold1 main.cjs\n');
  });

  test('that is old is removed, and no other file', () => {
    const { cache, run, stored } = program();
    fs.mkdirSync(cache, { mode: 0o700 });
    const [old, other] = ['cli-1-v20.1.0-2.v8', 'notes.txt'].map((name) => path.join(cache, name));
    for (const file of [old, other]) {
      fs.writeFileSync(file, '');
      fs.utimesSync(file, 0, 0);
    }
    run();
    expect([stored().includes(old), stored().includes(other)]).toEqual([false, true]);
  });

  test('is not kept where others can write, where nothing can be, or when that is turned off', () => {
    const shared = program();
    fs.mkdirSync(shared.cache);
    fs.chmodSync(shared.cache, 0o777);
    expect([shared.run(), shared.stored()]).toEqual([OUTPUT, []]);

    const blocked = program();
    fs.writeFileSync(blocked.cache, '');
    expect(blocked.run()).toBe(OUTPUT);

    const off = program({ NODE_DISABLE_COMPILE_CACHE: '1' });
    expect([off.run(), fs.existsSync(off.cache)]).toEqual([OUTPUT, false]);
  });
});
