import fs from 'node:fs';
import path from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { nodeOrItsSuccessor, useAppCopy } from '../../core/system/app-copy.ts';
import { cleanUp, scratch } from '../support/scratch.js';

afterEach(cleanUp);
afterEach(() => vi.restoreAllMocks());

function installOf(build) {
  const folder = scratch({
    'installed.json': JSON.stringify({ build }),
    'node/node': '',
    'dist/a.js': build,
  });
  fs.chmodSync(path.join(folder, 'node/node'), 0o555);
  return folder;
}

/** This process keeps its lock, but on a file that no longer has a name. */
const release = (copy) => fs.rmSync(path.join(copy, 'in-use.lock'));
const buildsIn = (copies) => fs.readdirSync(copies).filter((name) => name !== '.lock');

test('a copy is made once, and what is lost from it is copied again', async () => {
  const [install, copies] = [installOf('one'), scratch()];
  const [copy, same] = await Promise.all([useAppCopy(install, copies), useAppCopy(install, copies)]);
  expect([copy, same]).toEqual([path.join(copies, 'one'), copy]);
  const [file, node] = [path.join(copy, 'dist/a.js'), path.join(copy, 'node/node')];
  const { ino } = fs.statSync(node);
  for (const damage of [
    fs.truncateSync,
    fs.rmSync,
    () => fs.truncateSync(path.join(copy, 'copied.json'), 3),
  ]) {
    damage(file);
    await useAppCopy(install, copies);
    expect([fs.readFileSync(file, 'utf8'), fs.statSync(node).ino]).toEqual(['one', ino]);
  }
});

test("an older copy goes once nothing uses it, but for a user's files", async () => {
  const copies = scratch({ 'mine/notes.txt': '' });
  const [one, two] = [await useAppCopy(installOf('one'), copies), await useAppCopy(installOf('two'), copies)];
  expect(buildsIn(copies)).toEqual(['mine', 'one', 'two']);
  fs.writeFileSync(path.join(two, 'dist/mine.js'), '');
  [one, two].forEach(release);
  await useAppCopy(installOf('three'), copies);
  expect(buildsIn(copies)).toEqual(['mine', 'three', 'two']);
  expect(fs.readdirSync(two, { recursive: true })).toEqual(['dist', 'dist/mine.js']);

  expect(nodeOrItsSuccessor(path.join(one, 'node/node'))).toBe(process.execPath);
  for (const node of [path.join(copies, 'three/node/node'), '/gone/runtime/env/bin/node'])
    expect(nodeOrItsSuccessor(node)).toBe(node);
});

test('a disk with no room is left as it was, and so is one whose quota ends halfway', async () => {
  const [install, copies] = [installOf('one'), scratch()];
  vi.spyOn(fs, 'statfsSync').mockReturnValueOnce({ blocks: 9, bavail: 1, bsize: 4 });
  await expect(useAppCopy(install, copies)).rejects.toMatchObject({ code: 'disk-full' });
  const write = fs.writeFileSync;
  vi.spyOn(fs, 'writeFileSync').mockImplementation((file, ...rest) => {
    if (String(file).includes('/one/node/')) throw Object.assign(new Error('quota'), { code: 'EDQUOT' });
    write(file, ...rest);
  });
  await expect(useAppCopy(install, copies)).rejects.toMatchObject({ code: 'EDQUOT' });
  expect(buildsIn(copies)).toEqual([]);
});
