/** Assembles the app's resources for this platform: all that a worker needs, in plain files that Node can read. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { root } from '../steps.js';
import { filesIn, isNeeded, manifestOf, thirdPartyLicences, withDependencies } from './packages.js';

/** On Linux the Electron executable leaves the name `anneal` to the command. */
export const LINUX_EXECUTABLE = 'anneal-desktop';

/** @type {Record<string, string>} from the resources */
const DESKTOP = {
  darwin: '../../MacOS/Anneal',
  linux: `../../${LINUX_EXECUTABLE}`,
  win32: '../../Anneal.exe',
};

/** Dawn links to the Visual C++ runtime, which a new Windows lacks. An addon's own folder is searched first. */
const VISUAL_CPP = ['msvcp140.dll', 'msvcp140_atomic_wait.dll', 'vcruntime140.dll', 'vcruntime140_1.dll'];

export class PackagingError extends Error {}

/** @param {string} name */
export const packagingFile = (name) => path.join(import.meta.dirname, 'files', name);

/** The Node that runs this. Electron cannot stand in for it: it forbids the external buffers of Dawn and koffi. */
function nodeFiles() {
  const remedy = 'Run this with a Node from nodejs.org, as nvm, fnm and actions/setup-node install.';
  const isShared = Object.entries(process.config.variables).some(
    ([name, value]) => name.startsWith('node_shared') && String(value) === 'true',
  );
  if (isShared)
    throw new PackagingError(
      `The app carries the Node that packages it, and ${process.execPath} needs libraries of this machine.\n${remedy}`,
    );
  const licence = ['LICENSE', '../LICENSE', '../share/doc/nodejs/LICENSE']
    .map((name) => path.resolve(path.dirname(process.execPath), name))
    .find((file) => fs.existsSync(file) && fs.readFileSync(file, 'utf8').startsWith('Node.js'));
  if (!licence) throw new PackagingError(`${process.execPath} has no LICENSE with it to carry.\n${remedy}`);
  return [
    [process.platform === 'win32' ? 'node/node.exe' : 'node/node', process.execPath],
    ['node/LICENSE', licence],
  ];
}

/** @param {string[]} names */
function packageFiles(names) {
  const modules = path.join(root, 'node_modules');
  const files = [...withDependencies(names)].flatMap((folder) =>
    filesIn(folder)
      .filter((name) => !name.startsWith('node_modules/'))
      .map((name) => path.relative(modules, path.join(folder, name)).replaceAll(path.sep, '/')),
  );
  return files
    .filter((file) => isNeeded(file, `${process.platform}-${process.arch}`))
    .map((file) => [`node_modules/${file}`, path.join(modules, file)]);
}

/** @param {string[]} files of the app */
function visualCppFiles(files) {
  const system = path.join(process.env.SystemRoot ?? 'C:\\Windows', 'System32');
  const missing = VISUAL_CPP.find((name) => !fs.existsSync(path.join(system, name)));
  if (missing)
    throw new PackagingError(
      `The app carries ${missing}, which is not in ${system}.\nInstall Microsoft's Visual C++ Redistributable.`,
    );
  return files
    .filter((file) => /\/(dawn|duckdb)\.node$/.test(file))
    .flatMap((addon) =>
      VISUAL_CPP.map((name) => [path.posix.join(addon, '..', name), path.join(system, name)]),
    );
}

/**
 * @param {string} folder which must not exist
 * @returns {{ files: number, bytes: number }}
 */
export function assemble(folder) {
  const { name, version, description, type, dependencies } = manifestOf(root);
  const isWindows = process.platform === 'win32';
  const carried = Object.keys(dependencies);
  const own = ['dist', 'resources', 'docs']
    .flatMap((top) => filesIn(path.join(root, top)).map((file) => `${top}/${file}`))
    .filter((file) => !/^dist\/(bench\/|\.stamp$)/.test(file));
  const entries = ['app-root.js', 'command.js', 'desktop.js', isWindows ? 'anneal.cmd' : 'anneal'];
  const sources = [
    ...[...own, 'bin/anneal.js', 'README.md'].map((file) => [file, path.join(root, file)]),
    ...entries.map((file) => [`bin/${file}`, packagingFile(file)]),
    ...nodeFiles(),
    ...packageFiles(carried),
  ];
  if (isWindows) sources.push(...visualCppFiles(sources.map(([file]) => file)));
  for (const [file, source] of sources) {
    const target = path.join(folder, file);
    fs.mkdirSync(path.dirname(target), { recursive: true });
    fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE);
  }

  /** @type {(file: string, value: object) => void} */
  const writeJson = (file, value) =>
    fs.writeFileSync(path.join(folder, file), JSON.stringify(value, null, 2) + '\n');
  writeJson('package.json', { name, version, description, type });
  fs.writeFileSync(path.join(folder, 'THIRD-PARTY-LICENCES.txt'), thirdPartyLicences(carried));

  const files = filesIn(folder);
  const hash = createHash('sha256');
  let bytes = 0;
  for (const file of files) {
    const content = fs.readFileSync(path.join(folder, file));
    hash.update(file).update(content);
    bytes += content.length;
  }
  const build = `${version}-${hash.digest('hex').slice(0, 12)}`;
  writeJson('installed.json', { build, desktop: DESKTOP[process.platform] });
  return { files: files.length, bytes };
}
