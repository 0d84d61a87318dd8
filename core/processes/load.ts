/**
 * Loads the chunks of a bundle, and keeps the bytecode that V8 makes of them, so that a later start parses nothing.
 * Node's own compile cache needs Node 22, and goes by path, whereas every workspace has its own copy of the worker.
 */
import fs from 'node:fs';
import { createRequire } from 'node:module';
import os from 'node:os';
import path from 'node:path';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';

/** The build names a chunk by its content, and chunks require one another by that name. */
const CHUNK = /^\.\/[^/]+\.cjs$/;
const CACHE_FILE = /^[\w.-]+\.v8(\.\d+)?$/;
const KEPT_MS = 7 * 86_400_000;
/** By then a process has compiled most of what it will ever call. Many are ended by a signal, and save nothing then. */
const SAVE_AFTER_MS = 200;

/** Null if the cache is turned off, cannot be made, or could be written by anyone else: its files are run. */
function openCache(): string | null {
  if (process.env.NODE_DISABLE_COMPILE_CACHE) return null;
  const user = process.getuid?.();
  const folder = path.join(os.tmpdir(), `anneal-bytecode-${user ?? 'user'}`);
  try {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    const found = fs.lstatSync(folder);
    const isPrivate = user === undefined || (found.uid === user && (found.mode & 0o077) === 0);
    return found.isDirectory() && isPrivate ? folder : null;
  } catch {
    return null;
  }
}

/** V8 checks that bytecode is of its own version and flags, but would crash on damage. So a file opens with a checksum. */
function readBytecode(file: string): Buffer | undefined {
  try {
    const stored = fs.readFileSync(file);
    const bytecode = stored.subarray(4);
    return stored.readUInt32LE() === crc32(bytecode) ? bytecode : undefined;
  } catch {
    return undefined;
  }
}

function writeBytecode(file: string, bytecode: Buffer): void {
  const checksum = Buffer.alloc(4);
  checksum.writeUInt32LE(crc32(bytecode));
  const staged = `${file}.${process.pid}`;
  try {
    fs.writeFileSync(staged, Buffer.concat([checksum, bytecode]));
    fs.renameSync(staged, file);
  } finally {
    fs.rmSync(staged, { force: true });
  }
}

function removeOld(folder: string): void {
  for (const name of fs.readdirSync(folder).filter((each) => CACHE_FILE.test(each))) {
    const file = path.join(folder, name);
    const written = fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    if (Date.now() - written > KEPT_MS) fs.rmSync(file, { force: true });
  }
}

const cache = openCache();
const unsaved = new Map<string, Script>();

function save(): void {
  if (!cache || unsaved.size === 0) return;
  try {
    for (const [file, script] of unsaved) writeBytecode(file, script.createCachedData());
    removeOld(cache);
  } catch {
    // On a full disk, the next start only takes longer.
  }
  unsaved.clear();
}
process.on('exit', save);

function compile(filename: string): Script {
  const bytes = fs.readFileSync(filename);
  const source = `(function (exports, require, module, __filename, __dirname) {${bytes.toString()}\n})`;
  if (!cache) return new Script(source, { filename });
  // An AppImage is mounted somewhere else each time.
  const node = process.execPath.replace(process.env.APPDIR ?? '', '');
  const flags = crc32([node, process.env.NODE_OPTIONS, ...process.execArgv].join(' '));
  const name = [path.basename(filename, '.cjs'), crc32(bytes), process.version, flags].join('-');
  const file = path.join(cache, `${name}.v8`);
  const cachedData = readBytecode(file);
  const script = new Script(source, { filename, cachedData });
  if (!cachedData || script.cachedDataRejected) {
    unsaved.set(file, script);
    setTimeout(save, SAVE_AFTER_MS).unref();
  }
  return script;
}

const modules = new Map<string, { exports: unknown }>();

/** The exports of the chunk in this file. */
export function load(filename: string): unknown {
  const known = modules.get(filename);
  if (known) return known.exports;
  const folder = path.dirname(filename);
  const fromNode = createRequire(filename);
  const require = (id: string): unknown => (CHUNK.test(id) ? load(path.join(folder, id)) : fromNode(id));
  const module = { exports: {} };
  const run = compile(filename).runInThisContext() as (...variables: unknown[]) => void;
  modules.set(filename, module);
  run(module.exports, Object.assign(require, fromNode), module, filename, folder);
  return module.exports;
}
