/** Starts the Electron app, or says why it cannot start here. */
import { spawn, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { findInstall } from '../core/system/installed.ts';
import { appPath, appRoot, childEnvironment } from '../core/system/paths.ts';
import { outputTail } from '../core/system/processes.ts';
import { say } from './terminal.ts';

/** A crash this soon after the launch means that the app never came up. */
const STARTUP_MS = 15_000;

export function hasDisplay(): boolean {
  return process.platform !== 'linux' || Boolean(process.env.DISPLAY || process.env.WAYLAND_DISPLAY);
}

/** Looks at the package's files: importing `electron` in plain Node would start its download. */
function findBinary(): { binary: string; args: string[] } | { obstacle: string } {
  if (!hasDisplay()) return { obstacle: 'there is no display' };
  const install = findInstall();
  if (install) return { binary: install.desktop, args: [] };
  const [major, minor] = process.versions.node.split('.').map(Number);
  if (major < 22 || (major === 22 && minor < 12)) {
    return { obstacle: `Electron needs Node 22.12 or later, and this is ${process.versions.node}` };
  }
  let folder: string;
  try {
    folder = path.dirname(createRequire(appPath('package.json')).resolve('electron/package.json'));
  } catch {
    return { obstacle: 'the electron package is not installed' };
  }
  const pointer = path.join(folder, 'path.txt');
  if (!fs.existsSync(pointer)) {
    say('Downloading Electron, once.');
    // Without this, the download ignores HTTPS_PROXY.
    const env = { ELECTRON_GET_USE_PROXY: '1', ...process.env };
    spawnSync(process.execPath, [path.join(folder, 'install.js')], {
      env,
      stdio: 'ignore',
      timeout: 600_000,
    });
  }
  if (!fs.existsSync(pointer)) return { obstacle: "Electron's binary could not be downloaded" };
  return { binary: path.join(folder, 'dist', fs.readFileSync(pointer, 'utf8').trim()), args: [appRoot] };
}

function explainCrash(binary: string, stderr: string): string {
  if (!/sandbox/i.test(stderr))
    return `Electron ended at once (${outputTail(stderr, 2) || 'it said nothing'})`;
  if (process.getuid?.() === 0) return "Electron's sandbox does not run as root";
  // No file in an AppImage can belong to root.
  if (findInstall()?.isAppImage)
    return `this system, like Ubuntu 24.04, lets no AppImage start Electron's sandbox (install the .deb, or see ${appPath('docs', 'installing.md')})`;
  const helper = path.join(path.dirname(binary), 'chrome-sandbox');
  return `Electron's sandbox needs its helper to belong to root (sudo chown root "${helper}" && sudo chmod 4755 "${helper}")`;
}

/** Resolves when the app is closed, with null; or with the reason why it did not open. */
export function runDesktop(): Promise<string | null> {
  const found = findBinary();
  if ('obstacle' in found) return Promise.resolve(found.obstacle);
  const env = childEnvironment({ ANNEAL_NODE: process.execPath });
  // Editors' terminals set this, and it would turn the app into plain Node.
  delete env.ELECTRON_RUN_AS_NODE;
  // The app lets the user choose a workspace, unless they have named one here.
  if (!process.env.ANNEAL_HOME) delete env.ANNEAL_HOME;
  const began = Date.now();
  const child = spawn(found.binary, found.args, { env, stdio: ['ignore', 'inherit', 'pipe'] });
  let stderr = '';
  child.stderr.on('data', (chunk: Buffer) => (stderr = (stderr + chunk.toString()).slice(-8000)));
  return new Promise((resolve) => {
    child.once('error', (error) => resolve(error.message));
    child.once('close', (code) =>
      resolve(code !== 0 && Date.now() - began < STARTUP_MS ? explainCrash(found.binary, stderr) : null),
    );
  });
}

export function openInBrowser(url: string): void {
  const openers: Record<string, string[]> = {
    darwin: ['open'],
    win32: ['rundll32', 'url.dll,FileProtocolHandler'],
  };
  const [command, ...rest] = openers[process.platform] ?? ['xdg-open'];
  // The address is on the terminal as well, so a missing opener needs no error of its own.
  spawn(command, [...rest, url], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}
