/** An installed app, as the tests reach it. */
import fs from 'node:fs';
import path from 'node:path';
import { workspace } from './anneal.js';
import { scratch } from './scratch.js';

/** The `anneal` command that belongs to an app's executable. Node starts no .cmd file, so this is what that would run. */
export function installedCommand(executable) {
  if (executable.endsWith('.AppImage')) return [executable];
  const resources = process.platform === 'darwin' ? '../../Resources/anneal' : '../resources/anneal';
  return ['node/node', 'bin/command.js'].map((file) => path.join(executable, resources, file));
}

/** Someone with an empty home folder, no PATH, and none of this process's variables. */
export function newUser(command, variables = {}) {
  const HOME = scratch();
  const data = path.join(HOME, '.local/share/anneal');
  const anneal = workspace({ ANNEAL_HOME: path.join(data, 'workspace') }, command);
  for (const name of Object.keys(anneal.env)) delete anneal.env[name];
  Object.assign(anneal.env, { HOME, PATH: path.join(HOME, 'nothing'), ...variables });
  const copies = path.join(data, 'app');
  return { ...anneal, copies, builds: () => fs.readdirSync(copies).filter((name) => name !== '.lock') };
}
