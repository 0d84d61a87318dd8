/** The packages that an app needs: those that it loads from node_modules, and the licences of those that it bundles. */
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { root } from '../steps.js';

/** @param {string} folder */
export const manifestOf = (folder) => JSON.parse(fs.readFileSync(path.join(folder, 'package.json'), 'utf8'));

/** @type {(folder: string) => string[]} with forward slashes */
export const filesIn = (folder) =>
  fs
    .readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => fs.statSync(path.join(folder, name)).isFile())
    .map((name) => name.replaceAll(path.sep, '/'))
    .sort();

/** @type {(name: string, from: string) => string | undefined} */
const findPackage = (name, from) =>
  (createRequire(path.join(from, 'package.json')).resolve.paths(name) ?? [])
    .map((modules) => path.join(modules, name))
    .find((folder) => folder.startsWith(root) && fs.existsSync(path.join(folder, 'package.json')));

/**
 * The folders of these packages and of all that they need. Of the optional ones, npm has installed this platform's.
 * @param {string[]} names
 */
export function withDependencies(names, from = root, found = /** @type {Set<string>} */ (new Set())) {
  for (const folder of names.map((name) => findPackage(name, from))) {
    if (!folder || found.has(folder)) continue;
    const { dependencies, optionalDependencies } = manifestOf(folder);
    withDependencies(Object.keys({ ...dependencies, ...optionalDependencies }), folder, found.add(folder));
  }
  return found;
}

/**
 * Whether a package's file is of use to an app on this platform.
 * @param {string} file from node_modules
 * @param {string} platform such as `win32-x64`
 */
export function isNeeded(file, platform) {
  // Official builds of Node are for glibc.
  if (/^(@webgpu\/types|webgpu\/build)\/|^[^/]+\/[^/]+musl/.test(file)) return false;
  if (/\.(d\.[cm]?ts|map|bare|c|cc|h|gyp)$/.test(file)) return false;
  const [, dawn] = /^webgpu\/dist\/([^/]+)\//.exec(file) ?? [];
  if (dawn) return dawn === platform.replace(/^darwin-.*/, 'darwin-universal');
  const [, prebuild] = /\/prebuilds\/([^/]+)\//.exec(file) ?? [];
  // The addon for locks is uploaded to servers.
  return !prebuild || [platform, 'linux-x64', 'linux-arm64'].includes(prebuild);
}

/** Those of the project's packages that its source names, and so that a bundle may hold. */
function importedPackages() {
  const source = ['core', 'cli', 'electron', 'renderer']
    .flatMap((folder) => filesIn(path.join(root, folder)).map((name) => path.join(root, folder, name)))
    .map((file) => fs.readFileSync(file, 'utf8'))
    .join('\n');
  const names = Object.keys(manifestOf(root).devDependencies).filter((name) => name !== 'electron');
  return names.filter((name) => new RegExp(`(from |import[ (])'${name}['/]`).test(source));
}

/** @param {string} folder */
function notice(folder) {
  const { name, version, license = 'see its text' } = manifestOf(folder);
  // The README of libvips is what lists the licences of the libraries in it.
  const wanted = name.includes('libvips') ? /^readme/i : /^(licen[cs]e|copying|notice)/i;
  const texts = fs
    .readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && wanted.test(entry.name))
    .map((entry) => fs.readFileSync(path.join(folder, entry.name), 'utf8').trim());
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}

/** @param {string[]} carried the packages that are not bundled */
export function thirdPartyLicences(carried) {
  const packages = withDependencies([...carried, ...importedPackages(), 'dejavu-fonts-ttf', 'koffi']);
  const opening = [
    'Anneal holds code and fonts from the packages below.',
    "Node's licence is node/LICENSE. Those of Electron and Chromium lie with the app's executable.",
    'dist/binding is source code of @tensorflow/tfjs-node-gpu (Apache-2.0, Copyright Google LLC).',
  ].join('\n');
  return [opening, ...new Set([...packages].sort().map(notice))].join(`\n\n${'-'.repeat(80)}\n\n`) + '\n';
}
