/** Where the programs are that the tests drive. */
import fs from 'node:fs';
import path from 'node:path';

/** @param {string} name */
function findOnPath(name) {
  const folders = (process.env.PATH ?? '').split(path.delimiter);
  return folders.map((folder) => path.join(folder, name)).find((file) => fs.existsSync(file));
}

/**
 * Also where Debian keeps servers, which is off an ordinary user's PATH.
 * @param {string} name
 */
export function findProgram(name) {
  return findOnPath(name) ?? [`/usr/sbin/${name}`].find((file) => fs.existsSync(file));
}

/** With this library, an sshd checks passwords against the test's own PAM rules, and not the system's accounts. */
export function findPamWrapper() {
  const folders = fs.existsSync('/usr/lib') ? fs.readdirSync('/usr/lib') : [];
  return folders.map((name) => `/usr/lib/${name}/libpam_wrapper.so`).find((file) => fs.existsSync(file));
}

/** The Debian packages that the tests against servers need, and that are not installed. */
export function missingServerPackages() {
  const programs = {
    'openssh-server': 'sshd',
    'openssh-client': 'ssh',
    tmux: 'tmux',
    tcsh: 'tcsh',
    procps: 'ps',
    munge: 'munged',
    slurmctld: 'slurmctld',
    slurmd: 'slurmd',
    'slurm-client': 'sinfo',
  };
  const missing = Object.entries(programs).flatMap(([name, program]) => (findProgram(program) ? [] : name));
  return findPamWrapper() ? missing : [...missing, 'libpam-wrapper'];
}

export function findChromium() {
  return (
    process.env.ANNEAL_CHROMIUM ??
    ['google-chrome', 'chromium', 'chromium-browser'].map(findOnPath).find(Boolean)
  );
}

/** Without importing `electron`, which would start its download. */
export function findElectron() {
  const folder = path.join(import.meta.dirname, '../../node_modules/electron');
  const pointer = path.join(folder, 'path.txt');
  return fs.existsSync(pointer)
    ? path.join(folder, 'dist', fs.readFileSync(pointer, 'utf8').trim())
    : undefined;
}
