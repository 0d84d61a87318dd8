/** Where an installer has put the app, and how it is started from there. */
import fs from 'node:fs';
import path from 'node:path';
import { appPath, appRoot } from './paths.ts';

/** `npm run package` writes it among the app's resources. A checkout has none. */
export const INSTALL_RECORD = 'installed.json';

export interface InstallRecord {
  /** A hash of the resources. */
  build: string;
  /** The Electron executable, from the resources. */
  desktop: string;
}

export const readInstallRecord = (folder: string): InstallRecord =>
  JSON.parse(fs.readFileSync(path.join(folder, INSTALL_RECORD), 'utf8')) as InstallRecord;

export interface Install {
  desktop: string;
  /** The program that is the `anneal` command. */
  command: string;
  isAppImage: boolean;
}

/** Null in a checkout, or in a package of npm's. */
export function findInstall(): Install | null {
  if (!fs.existsSync(appPath(INSTALL_RECORD))) return null;
  const { ANNEAL_INSTALL: folder = appRoot, APPDIR, APPIMAGE } = process.env;
  // A terminal inside another AppImage passes on that one's variables.
  const appImage = APPDIR && folder.startsWith(path.resolve(APPDIR) + path.sep) ? APPIMAGE : undefined;
  return {
    desktop: path.join(folder, readInstallRecord(appRoot).desktop),
    command: appImage ?? path.join(folder, 'bin', process.platform === 'win32' ? 'anneal.cmd' : 'anneal'),
    isAppImage: appImage !== undefined,
  };
}
