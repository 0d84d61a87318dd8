import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { runtimeFiles, runtimeName } from '../../core/engines/runtime/runtime.ts';
import { writeSpec } from '../../core/jobs/store/folder.ts';
import { ROOT } from '../support/anneal.js';
import { scratch } from '../support/scratch.js';

test.each([
  [
    'waits for a folder that is away',
    (folder) => (fs.renameSync(folder, `${folder}-away`), `${folder}-away`),
    0,
  ],
  ['ends with one that is deleted', (folder) => fs.rmSync(folder, { recursive: true }), 1],
])('a worker on a server %s', async (_, takeAway, status) => {
  const folder = path.join(scratch({ 'job/attempts/1/log.txt': '' }), 'job');
  writeSpec(folder, { id: 'job', kind: 'talk', createdAt: '', bundle: '0', task: null });
  const code = `import { text } from 'node:stream/consumers';
    import { runAttempt } from ${JSON.stringify(pathToFileURL(path.join(ROOT, 'core/jobs/attempt.ts')))};
    const talk = async ({ log }) => (console.log('ready'), await text(process.stdin), log('back'), 'done');
    process.exit(await runAttempt(process.argv[1], 1, { talk }));`;
  const flags = ['--input-type=module', '-e', code, folder];
  const worker = spawn(runtimeFiles(runtimeName('cpu')).node, flags, { env: { ANNEAL_ON_SERVER: 'yes' } });
  const ended = once(worker, 'exit');
  await once(worker.stdout, 'data');
  const away = takeAway(folder);
  worker.stdin.end();
  if (away) await sleep(500).then(() => fs.renameSync(away, folder));
  expect([(await ended)[0], fs.existsSync(folder)]).toEqual([status, status === 0]);
});
