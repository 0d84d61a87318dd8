/** What every job needs on a server besides its own files: the scripts that watch it, and the worker's code. */
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { workerScript } from '../../jobs/store/bundle.ts';
import { sha256 } from '../../system/files.ts';
import { appPath } from '../../system/paths.ts';
import { folderParcels, type Parcel } from './upload.ts';

/** Kept in a folder named by its content, so that an update never changes what a running job uses. */
export interface Kit {
  /** From the work folder. */
  folder: string;
  parcels: Parcel[];
}

const OTHER_PLATFORMS = /\/prebuilds\/(?!linux-.*\.node$)|\.(md|ts|c|h|bare)$/;

function packageParcels(name: string, from: string, found = new Map<string, Parcel[]>()): Parcel[] {
  const manifest = (createRequire(from).resolve.paths(name) ?? [])
    .map((modules) => path.join(modules, name, 'package.json'))
    .find((file) => fs.existsSync(file));
  if (manifest && !found.has(name)) {
    const parcels = folderParcels(path.dirname(manifest), `node_modules/${name}`);
    found.set(
      name,
      parcels.filter(({ to }) => !OTHER_PLATFORMS.test(to)),
    );
    const { dependencies = {} } = JSON.parse(fs.readFileSync(manifest, 'utf8')) as { dependencies?: object };
    for (const other of Object.keys(dependencies)) packageParcels(other, fs.realpathSync(manifest), found);
  }
  return [...found.values()].flat();
}

let support: Kit | undefined;

/** To a worker, this folder is the app. */
export function supportKit(): Kit {
  if (support) return support;
  const parcels = [
    ...['package.json', 'resources/install-runtime.sh'].map((to) => ({ to, file: appPath(to) })),
    ...['resources/server', 'resources/kernels', 'dist/binding', 'dist/koffi'].flatMap((to) =>
      folderParcels(appPath(to), to),
    ),
    ...packageParcels('fs-native-extensions', appPath('package.json')),
  ];
  const content = parcels.flatMap((each) => [each.to, 'file' in each ? fs.readFileSync(each.file) : '']);
  const folder = `support/${sha256(content).slice(0, 16)}`;
  return (support = { folder, parcels: parcels.map((each) => ({ ...each, to: `${folder}/${each.to}` })) });
}

export async function workerKit(bundle: string): Promise<Kit> {
  const local = path.dirname(await workerScript(bundle));
  const folder = `bundles/${path.basename(local)}`;
  return { folder, parcels: folderParcels(local, folder) };
}
