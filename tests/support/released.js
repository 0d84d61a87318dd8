/** The first release's workspace, unpacked as this process's own. It has a finished run, a stopped one and a sweep. */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fixture, readJson, scratch } from './scratch.js';

export function releasedWorkspace() {
  const root = scratch();
  execFileSync('tar', ['-xzf', fixture('workspaces/0.1.0.tar.gz'), '-C', root]);
  const home = (process.env.ANNEAL_HOME = path.join(root, 'workspace'));
  const at = (...parts) => path.join(home, ...parts);
  const { jobs } = readJson(root, 'expected.json');
  const [finished, stopped] = ['finished', 'stopped'].map((name) => {
    const { id } = jobs.find((job) => job.name === name);
    return { id, folder: at('jobs', id) };
  });
  const sweep = at(
    'sweeps',
    fs.readdirSync(at('sweeps')).find((name) => !name.startsWith('.')),
  );
  return { root, at, finished, stopped, sweep };
}

/** Changes one byte, `fromEnd` bytes before the end, and keeps the file's size and time. */
export function damage(file, fromEnd = 9) {
  const [content, { atime, mtime }] = [fs.readFileSync(file), fs.statSync(file)];
  content[content.length - fromEnd] ^= 1;
  fs.writeFileSync(file, content);
  fs.utimesSync(file, atime, mtime);
}

export function plant(file, content = 'mine') {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, content);
  return file;
}
