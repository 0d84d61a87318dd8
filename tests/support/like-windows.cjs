/**
 * Preloaded into each of Anneal's processes, this makes Linux say that it is Windows, and refuse what Windows refuses.
 * Paths stay POSIX. `LIKE_WINDOWS` names a folder, where each process leaves its id, and `faults` lists what would
 * have gone wrong without an error.
 */
const children = process.getBuiltinModule('node:child_process');
const fs = process.getBuiltinModule('node:fs');
const Module = process.getBuiltinModule('node:module');
const net = process.getBuiltinModule('node:net');
const path = process.getBuiltinModule('node:path');

const folder = process.env.LIKE_WINDOWS;
const fault = (text) => fs.appendFileSync(path.join(folder, 'faults'), `${text}\n`);
const refuse = (code, file) => {
  throw Object.assign(new Error(`${code}: as on Windows, ${file}`), { code, path: String(file) });
};
function wrap(owner, name, replacement) {
  const real = owner[name];
  owner[name] = function (...args) {
    return replacement(real.bind(this), ...args);
  };
}
function attempt(read) {
  try {
    return read();
  } catch {
    return [];
  }
}

fs.writeFileSync(path.join(folder, String(process.pid)), '');
function openFiles() {
  return fs.readdirSync(folder).flatMap((pid) => {
    const links = ['cwd', ...attempt(() => fs.readdirSync(`/proc/${pid}/fd`)).map((each) => `fd/${each}`)];
    return links.flatMap((link) => attempt(() => fs.readlinkSync(`/proc/${pid}/${link}`)));
  });
}

let renames = 0;
wrap(fs, 'renameSync', (rename, from, to) => {
  const isOpen = (file) => file === String(to) || file.startsWith(`${from}/`);
  // Every other time, a scanner has the file.
  if (renames++ % 2 === 0 || openFiles().some(isOpen)) refuse('EPERM', from);
  if (fs.statSync(to, { throwIfNoEntry: false })?.isDirectory()) refuse('EPERM', to);
  return rename(from, to);
});
const appending = new Set();
wrap(fs, 'openSync', (open, file, flags, ...rest) => {
  if (/[<>:"|?*]/.test(file) && /[wa]/.test(flags)) refuse('ENOENT', file);
  const descriptor = open(file, flags, ...rest);
  appending[/a/.test(flags) ? 'add' : 'delete'](descriptor);
  return descriptor;
});
wrap(fs, 'mkdirSync', (make, file, options) =>
  /[<>:"|?*]/.test(file) ? refuse('ENOENT', file) : make(file, options),
);
wrap(fs, 'ftruncateSync', (truncate, descriptor, size) =>
  appending.has(descriptor) ? refuse('EPERM', 'ftruncate') : truncate(descriptor, size),
);
wrap(fs, 'fsyncSync', (flush, descriptor) => {
  const flags = /flags:\s*(\d+)/.exec(fs.readFileSync(`/proc/self/fdinfo/${descriptor}`, 'utf8'))[1];
  return (Number.parseInt(flags, 8) & 3) === 0 ? refuse('EPERM', 'fsync') : flush(descriptor);
});
fs.symlinkSync = (_, link) => refuse('EPERM', link);

const { kill } = process;
process.kill = (pid, signal) =>
  pid < 0 ? refuse('ESRCH', 'a process group') : kill(pid, signal && 'SIGKILL');
wrap(children.ChildProcess.prototype, 'spawn', (spawn, options) => {
  if (!options.windowsHide) fault(`${options.file} opens a console`);
  return spawn(options);
});
wrap(children, 'spawnSync', (spawn, program, args, options) => {
  if (!options?.windowsHide) fault(`${program} opens a console`);
  return program.endsWith('taskkill.exe') ? kill(-args[1], 'SIGKILL') : spawn(program, args, options);
});

const socketFor = (pipe) => (/^\\\\\.\\pipe\\/.test(pipe) ? `\0${pipe}` : pipe);
wrap(net, 'connect', (connect, address, ...rest) => connect(socketFor(address), ...rest));
wrap(net.Server.prototype, 'listen', (listen, address, ...rest) => listen(socketFor(address), ...rest));
wrap(Module, '_resolveFilename', (resolve, name, ...rest) =>
  resolve(name.replace(/^@img\/sharp-win32/, '@img/sharp-linux').replace('win32-', 'linux-'), ...rest),
);
process.env.TEMP ??= process.env.TMPDIR ?? '/tmp';
Object.defineProperty(process, 'platform', { value: 'win32' });
Module.syncBuiltinESMExports();
