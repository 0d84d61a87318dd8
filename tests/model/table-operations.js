/** What a user does with the sources of one table. Every row has a value of its own, so a lost or doubled one shows. */
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { receiveUpload } from '../../cli/serve/uploads.ts';
import { ingest } from '../../core/benchmarks/ingest.ts';
import { sha256 } from '../../core/system/files.ts';

const add = (...paths) => ingest({ table: 't', paths, runs: false, remove: [] }, null, () => {});
const fileOf = ({ folder }) => path.join(folder, 'rig', 'results.csv');
const onDisk = (world) => world.sources.filter(({ isDropped }) => !isDropped);

function addRow(world, source) {
  source.values.push(++world.count);
  world.plant(fileOf(source), `v\n${source.values.join('\n')}\n`);
}

/** As a browser sends it. */
function drop(world, source) {
  const [name, file] = [sha256([world.fresh('drop')]).slice(0, 8), fileOf(source)];
  const query = new URLSearchParams({ drop: name, path: path.relative(path.dirname(source.folder), file) });
  return receiveUpload(query, fs.createReadStream(file));
}

async function addSource(world) {
  const source = {
    folder: world.at('results', world.fresh('lab')),
    values: [],
    isDropped: world.chance(0.3),
  };
  addRow(world, source);
  world.sources.push(source);
  await add(source.isDropped ? await drop(world, source) : source.folder);
  return `${path.basename(source.folder)}${source.isDropped ? ', dropped' : ''}`;
}

async function grow(world) {
  const source = world.pick(world.sources);
  if (!source) return;
  addRow(world, source);
  const paths = source.isDropped
    ? [await drop(world, source)]
    : world.pick([[], [source.folder], [fileOf(source)], [source.folder, fileOf(source)]]);
  await add(...paths);
  return `${path.basename(source.folder)}, given as [${paths.map((each) => path.basename(each))}]`;
}

async function moveSource(world) {
  const source = world.pick(onDisk(world));
  if (!source) return;
  const [before, content] = [source.folder, world.planted.get(fileOf(source))];
  world.planted.delete(fileOf(source));
  source.folder = world.at('results', world.fresh('moved'));
  fs.renameSync(before, source.folder);
  world.planted.set(fileOf(source), content);
  await add(source.folder);
  return `${path.basename(before)} to ${path.basename(source.folder)}`;
}

async function updateWhileAbsent(world) {
  const source = world.pick(onDisk(world));
  if (!source) return;
  const [away, leavesMountPoint] = [world.at('unmounted'), world.chance(0.7)];
  fs.renameSync(source.folder, away);
  if (leavesMountPoint) fs.mkdirSync(source.folder);
  await add();
  fs.renameSync(away, source.folder);
  return `${path.basename(source.folder)} is ${leavesMountPoint ? 'empty' : 'gone'}`;
}

async function slip(world) {
  const source = world.pick(onDisk(world));
  if (!source) return;
  if (world.chance(0.5)) {
    const other = world.plant(world.at('results', world.fresh('other'), 'a.csv'), 'v\n-1\n');
    await assert.rejects(add(other, world.at('no such folder')), { refused: true });
    return 'an ingest with a wrong path';
  }
  const request = { what: { table: 't', sql: 'SELECT 1' }, format: 'csv', out: fileOf(source) };
  await assert.rejects(world.call('benchmarks.export', request), { code: 'out-taken' });
  return `an export onto ${path.basename(source.folder)}`;
}

/** Each with its weight. */
export const TABLE_OPERATIONS = {
  ingest: [addSource, 1.5],
  'ingest what has grown': [grow, 1.5],
  'ingest what has moved': [moveSource, 1.5],
  'ingest what is absent': [updateWhileAbsent, 1.5],
  refuse: [slip, 1],
};
