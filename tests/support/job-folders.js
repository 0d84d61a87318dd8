/** Jobs' folders that no worker has run, and the files in them. */
import fs from 'node:fs';
import path from 'node:path';
import { createJob } from '../../core/jobs/store/create.ts';
import { writeExit } from '../../core/jobs/store/folder.ts';
import { jobRegistry, newId } from '../../core/jobs/store/registry.ts';

export const DONE = { state: 'done', exitCode: 0, problem: null };

export function plant(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content);
  }
}

/** The content of each file, and `-> TARGET` for each link. */
export function filesIn(folder, prefix = '') {
  const entries = fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const [file, name] = [path.join(folder, entry.name), prefix + entry.name];
    if (entry.isDirectory()) return Object.entries(filesIn(file, `${name}/`));
    return [[name, entry.isSymbolicLink() ? `-> ${fs.readlinkSync(file)}` : fs.readFileSync(file, 'utf8')]];
  });
  return Object.fromEntries(entries);
}

/** It is listed in the workspace. With an `exit` of null it stays queued. */
export async function makeJob(folder, { exit = DONE, check, ...fields } = {}) {
  const job = {
    kind: 'train',
    name: 'job',
    task: {},
    outputs: [],
    worker: { remote: {} },
    writeInputs() {},
    ...fields,
  };
  await createJob(job, newId(), folder, '0', check);
  if (exit) writeExit(folder, 1, exit);
  return (await jobRegistry.register([folder]))[0];
}
