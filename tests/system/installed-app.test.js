/** The app's real resources, away from the checkout, for a user who has nothing else. It does not prove that an installer works. */
import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { assemble } from '../../scripts/package/assemble.js';
import { attemptFile, hostAt, pausedAfter, readRows, ROOT, TINY, until } from '../support/anneal.js';
import { newUser } from '../support/installed-app.js';
import { fixture, readJson, scratch } from '../support/scratch.js';
import { SOFTWARE_ADAPTER } from '../support/software-adapter.js';

describe.runIf(process.platform === 'linux')('an installed app', () => {
  let install, anneal;

  beforeAll(() => {
    const assembled = path.join(scratch(), 'assembled');
    assemble(assembled);
    install = path.join(scratch(), "Zoë's apps", 'resources', 'anneal');
    fs.mkdirSync(path.dirname(install), { recursive: true });
    fs.renameSync(assembled, install);
    // A terminal that another Anneal has started may pass its own root on.
    anneal = newUser([path.join(install, 'bin/anneal')], {
      ...SOFTWARE_ADAPTER.environment,
      ANNEAL_APP_ROOT: ROOT,
    });
  });

  test('has no link and no path that leads to the checkout, and the licences of what it holds', () => {
    const leadsBack = (name) => {
      const [file, stats] = [path.join(install, name), fs.lstatSync(path.join(install, name))];
      return (
        stats.isSymbolicLink() ||
        (/\.([cm]?js|json)$/.test(name) && stats.isFile() && fs.readFileSync(file).includes(`${ROOT}/`))
      );
    };
    expect(fs.readdirSync(install, { recursive: true }).filter(leadsBack)).toEqual([]);
    const licences = fs.readFileSync(path.join(install, 'THIRD-PARTY-LICENCES.txt'), 'utf8');
    for (const name of ['webgpu', 'sharp', '@duckdb/node-api', 'koffi', 'svelte', '@tensorflow/tfjs-core'])
      expect(licences).toContain(`\n${name} `);
  });

  test('trains from a copy of itself, and starts a queued run after the install has gone', async () => {
    const queue = (...flags) => anneal.json('train', '--data', 'text.txt', TINY, '--detach', ...flags);
    const first = await queue('--engine', 'portable', '--steps', 1e6, '--out', 'first');
    const worker = await pausedAfter(anneal.at('first'), 1, 15);
    const copy = path.join(anneal.copies, readJson(install, 'installed.json').build);
    const loaded = fs.readFileSync(`/proc/${worker.pid}/maps`, 'utf8');
    expect(fs.readlinkSync(`/proc/${worker.pid}/exe`)).toBe(path.join(copy, 'node/node'));
    expect([ROOT, install, copy].filter((folder) => loaded.includes(`${folder}/`))).toEqual([copy]);
    const engine = SOFTWARE_ADAPTER.isThere ? 'webgpu' : 'portable';
    const second = await queue('--engine', engine, '--steps', 15, '--out', 'second');

    // As when an AppImage's window is closed.
    fs.renameSync(install, `${install}.gone`);
    try {
      fs.writeFileSync(attemptFile(anneal.at('first'), 1, 'stop'), '');
      worker.resume();
      await until(() => fs.existsSync(attemptFile(anneal.at('second'), 1, 'exit.json')));
    } finally {
      fs.renameSync(`${install}.gone`, install);
    }
    expect(await anneal.json('jobs')).toMatchObject([
      { id: first.id, state: 'stopped' },
      { id: second.id, state: 'done' },
    ]);
    expect(readJson(anneal.at('second/summary.json')).engine).toBe(engine);
    for (const run of ['first', 'second']) {
      const rows = readRows(attemptFile(anneal.at(run), 1, 'metrics.jsonl'));
      expect(rows.at(-1).loss).toBeLessThan(0.9 * rows[0].loss);
    }
  });

  test('loads sharp and DuckDB, and serves the window', async () => {
    fs.cpSync(fixture('gpt2'), anneal.at('model'), { recursive: true });
    fs.writeFileSync(anneal.at('speeds.csv'), 'model,tokens_per_s\na,1\nb,2\n');
    const [packed, ingested, { url }] = await Promise.all([
      anneal.json('weights', 'pack', 'model', '--out', 'model.anneal.zip'),
      anneal.json('ingest', 'speeds.csv', '--table', 'speeds'),
      anneal.serve(),
    ]);
    expect([packed.bytes > 0, ingested.rows]).toEqual([true, 2]);
    expect(await (await fetch(url)).text()).toContain('<title>Anneal</title>');
    expect(await (await hostAt(url))('scaling.example', {})).toContain(anneal.copies);
  });
});
