/** The bundles that jobs need on a server besides their own files: the scripts that run them, and the worker's code. */
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { workerScript } from '../../jobs/store/bundle.ts';
import { sha256 } from '../../system/files.ts';
import { appPath } from '../../system/paths.ts';
import type { Upload } from '../spec/artifacts.ts';
import { folderUploads } from './upload.ts';

/** Kept in a folder named by its content, so that an update never changes what a running job uses. */
export interface Bundle {
  /** From the work folder. */
  folder: string;
  files: Upload[];
}

const OTHER_PLATFORMS = /\/prebuilds\/(?!linux-.*\.node$)|\.(md|ts|c|h|bare)$/;

function packageUploads(name: string, from: string, found = new Map<string, Upload[]>()): Upload[] {
  const manifest = (createRequire(from).resolve.paths(name) ?? [])
    .map((modules) => path.join(modules, name, 'package.json'))
    .find((file) => fs.existsSync(file));
  if (manifest && !found.has(name)) {
    found.set(name, folderUploads(path.dirname(manifest), `node_modules/${name}`));
    const { dependencies = {} } = JSON.parse(fs.readFileSync(manifest, 'utf8')) as { dependencies?: object };
    for (const other of Object.keys(dependencies)) packageUploads(other, fs.realpathSync(manifest), found);
  }
  return [...found.values()].flat().filter(({ to }) => !OTHER_PLATFORMS.test(to));
}

let support: Bundle | undefined;

/** To a worker, this folder is the app. */
export function supportBundle(): Bundle {
  if (support) return support;
  const files = [
    ...['package.json', 'resources/install-runtime.sh'].map((to) => ({ to, file: appPath(to) })),
    ...['resources/server', 'resources/kernels', 'dist/binding', 'dist/koffi'].flatMap((to) =>
      folderUploads(appPath(to), to),
    ),
    ...packageUploads('fs-native-extensions', appPath('package.json')),
  ];
  const content = files.flatMap((each) => [each.to, 'file' in each ? fs.readFileSync(each.file) : '']);
  const folder = `support/${sha256(content).slice(0, 16)}`;
  return (support = { folder, files: files.map((each) => ({ ...each, to: `${folder}/${each.to}` })) });
}

export async function workerBundle(bundle: string): Promise<Bundle> {
  const local = path.dirname(await workerScript(bundle));
  const folder = `bundles/${path.basename(local)}`;
  return { folder, files: folderUploads(local, folder) };
}
