/** What the set-up scripts share. It imports no package, because it is what installs them. */
import { spawn, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = path.dirname(path.dirname(fileURLToPath(import.meta.url)));

/**
 * Runs a command in the project's folder, and ends this process if it fails.
 * @param {string} command
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 * @returns {string} its standard output, if `options` pipes that
 */
export function run(command, args, options = {}) {
  const { status, error, stdout } = spawnSync(command, args, { cwd: root, stdio: 'inherit', ...options });
  if (error) console.error(`${command} could not be run: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
  return String(stdout ?? '');
}

/** Keeps standard output free for the result: the address from `npm start`, the file's name from `npm pack`. */
const TO_STDERR = /** @type {import('node:child_process').SpawnSyncOptions} */ ({
  stdio: ['ignore', 2, 2],
});
export const CAPTURED = /** @type {import('node:child_process').SpawnSyncOptions} */ ({
  stdio: ['ignore', 'pipe', 2],
});

/**
 * Through Node, since on Windows `npm` is a batch file that only a shell can start.
 * @type {(args: string[]) => [string, string[]]}
 */
function npmCommand(args) {
  const cli = process.env.npm_execpath;
  return cli?.endsWith('npm-cli.js') ? [process.execPath, [cli, ...args]] : ['npm', args];
}

/** @type {(args: string[], options?: import('node:child_process').SpawnSyncOptions) => string} */
export const npm = (args, options) => run(...npmCommand(args), options);

/**
 * As `run`, beside other work. The command is ended when that work fails.
 * @param {string} command
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 */
export async function runBeside(command, args, env) {
  const child = spawn(command, args, { cwd: root, stdio: 'inherit', env });
  process.once('exit', () => child.kill());
  const [status] = await once(child, 'close');
  if (status !== 0) process.exit(status ?? 1);
}

/** @type {(name: string, env?: NodeJS.ProcessEnv) => Promise<void>} */
export const npmScript = (name, env) => runBeside(...npmCommand(['run', '--silent', name]), env);

/**
 * The script behind a package's command.
 * @param {string} name
 * @param {string} [command]
 */
export function binOf(name, command = name) {
  const folder = path.join(root, 'node_modules', name);
  const { bin } = JSON.parse(fs.readFileSync(path.join(folder, 'package.json'), 'utf8'));
  return path.join(folder, typeof bin === 'string' ? bin : bin[command]);
}

/** @param {string[]} entries files and folders of the project */
function fingerprint(entries) {
  const hash = createHash('sha256');
  /** @param {string} entry */
  const add = (entry) => {
    const target = path.join(root, entry);
    if (fs.statSync(target).isFile()) hash.update(entry).update(fs.readFileSync(target));
    else for (const name of fs.readdirSync(target).sort()) add(path.join(entry, name));
  };
  entries.forEach(add);
  return hash.digest('hex');
}

/**
 * Whether the work that `stamp` stands for was last done on these inputs.
 * @param {string} stamp
 * @param {string[]} inputs
 */
function isFresh(stamp, inputs) {
  const file = path.join(root, stamp);
  return fs.existsSync(file) && fs.readFileSync(file, 'utf8') === fingerprint(inputs);
}

/**
 * @param {string} stamp
 * @param {string[]} inputs
 * @param {() => void} work
 */
function unlessFresh(stamp, inputs, work) {
  if (isFresh(stamp, inputs)) return;
  const current = fingerprint(inputs);
  work();
  fs.writeFileSync(path.join(root, stamp), current);
}

export function ensurePackages() {
  const [major, minor] = process.versions.node.split('.').map(Number);
  if (major < 20 || (major === 20 && minor < 19)) {
    console.error(
      `Anneal needs Node 20.19 or later, and this is ${process.versions.node}. Install a newer one.`,
    );
    process.exit(1);
  }
  // No package needs its install script, and that of tfjs-node-gpu would download a TensorFlow from 2022.
  const flags = [
    '--ignore-scripts',
    '--include=dev',
    // `npm install -g` from git passes its own setting on.
    '--global=false',
    '--no-audit',
    '--no-fund',
    '--no-dry-run',
    '--loglevel=error',
  ];
  unlessFresh('node_modules/.anneal-stamp', ['package-lock.json'], () => npm(['ci', ...flags], TO_STDERR));
}

const BUILD_STAMP = 'dist/.stamp';
const SOURCES = [
  'bench',
  'cli',
  'core',
  'electron',
  'renderer',
  'resources',
  'scripts',
  'electron.vite.config.ts',
  'package-lock.json',
];

export const isBuilt = () => isFresh(BUILD_STAMP, SOURCES);

export function ensureBuild() {
  unlessFresh(BUILD_STAMP, SOURCES, () => run(process.execPath, ['scripts/build.js'], TO_STDERR));
}

/** Installs the native runtime if it is missing, and returns the path of its Node. */
export function ensureRuntime() {
  const install = ['bin/anneal.js', 'runtime', 'install', '--download-micromamba', '--json'];
  const [{ folder }] = JSON.parse(run(process.execPath, install, CAPTURED)).runtimes;
  return path.join(folder, 'env', 'bin', 'node');
}
