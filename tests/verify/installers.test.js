/**
 * electron-builder itself packages the app for Linux, and the result is used. Scripts stand in for what it would
 * download: Electron, fpm (which would write the deb), and mksquashfs (which would compress the AppImage's folder).
 */
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { extractAll } from '@electron/asar';
import { FuseV1Options, getCurrentFuseWire } from '@electron/fuses';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { APP_ID, DESKTOP_FILE } from '../../electron/identity.ts';
import { assemble } from '../../scripts/package/assemble.js';
import { resourcesIn } from '../../scripts/package/config.js';
import { buildInstallers } from '../../scripts/package/installers.js';
import { filesIn } from '../../scripts/package/packages.js';
import { attemptFile, localServer, pausedAfter, ROOT, standIns, TINY, until } from '../support/anneal.js';
import { newUser } from '../support/installed-app.js';
import { killSupervisor, lacksServers, preparedServer, writeServers } from '../support/lab.js';
import { readJson, scratch } from '../support/scratch.js';

/** The comment is what @electron/fuses looks for: a marker, a version, a length and the fuses. */
const ELECTRON = `# dL7pKGdnNz796PbbjQWNKmHXBZaB9tsX\x01\x0810110001
echo "$*|$PATH|$LD_LIBRARY_PATH" >> "$HOME/opened"
if [[ $NO_NAMESPACES ]]; then echo 'FATAL: The SUID sandbox helper binary was found, but is not configured correctly.' >&2; exit 133; fi`;
const FPM = `for each; do
  case $each in *=/usr/*) install -D "\${each%%=*}" "$KEPT/deb\${each#*=}" ;; esac
  case $last in --after-install) cp "$each" "$KEPT/postinst" ;; --package) touch "$each" ;; esac
  last=$each
done
printf '%s\\n' "$@" > "$KEPT/fpm"`;
const MKSQUASHFS = 'cp -al "$1" "$KEPT/mount"; touch "$2"';

describe.runIf(process.platform === 'linux')('the installers', () => {
  const output = scratch();
  const [project, kept] = [path.join(output, 'project'), scratch()];
  const mount = path.join(kept, 'mount');
  const resources = path.join(mount, 'resources/anneal');
  const read = (...parts) => fs.readFileSync(path.join(...parts), 'utf8');
  const appImageUser = (variables) =>
    newUser([path.join(mount, 'AppRun')], { APPDIR: mount, APPIMAGE: '/apps/Anneal.AppImage', ...variables });
  let built;

  beforeAll(async () => {
    const tools = standIns({ fpm: FPM, mksquashfs: MKSQUASHFS, 'desktop-file-validate': '' });
    for (const folder of ['runtimes', `lib/${process.arch}`])
      fs.mkdirSync(path.join(tools, folder), { recursive: true });
    fs.writeFileSync(path.join(tools, `runtimes/runtime-${process.arch}`), 'runtime');
    const electronDist = standIns({ electron: ELECTRON, 'chrome-sandbox': '' });
    fs.cpSync(scratch({ 'locales/en-US.pak': '', 'locales/de.pak': '' }), electronDist, { recursive: true });
    vi.stubEnv('KEPT', kept)
      .stubEnv('CUSTOM_FPM_PATH', path.join(tools, 'fpm'))
      .stubEnv('APPIMAGE_TOOLS_PATH', tools);
    assemble(resourcesIn(project));
    built = await buildInstallers(project, output, { electronDist });
  });

  test('hold every assembled file outside the archive, and an Electron that is never Node', async () => {
    expect(built.map((file) => path.extname(file)).sort()).toEqual(['.AppImage', '.deb']);
    expect(filesIn(resources)).toEqual(filesIn(resourcesIn(project)));
    const fuses = await getCurrentFuseWire(path.join(mount, 'anneal-desktop'));
    expect(String.fromCharCode(fuses[FuseV1Options.RunAsNode])).toBe('0');
  });

  test('keep the sandbox, and the deb prepares it', () => {
    const entries = [read(mount, DESKTOP_FILE), read(kept, 'deb/usr/share/applications', DESKTOP_FILE)];
    for (const text of entries) expect(text).toContain(`\nStartupWMClass=${APP_ID}\n`);
    for (const text of [...entries, read(mount, 'AppRun')]) expect(text).not.toContain('--no-sandbox');
    expect(read(kept, 'postinst')).toMatch(
      /apparmor_parser --replace.*chmod 4755 '\/opt\/Anneal\/chrome-sandbox'\n$/s,
    );
    expect(spawnSync('bash', ['-n', path.join(kept, 'postinst')]).status).toBe(0);
    expect(read(output, 'linux-unpacked/resources/apparmor-profile')).toContain(
      '"/opt/Anneal/anneal-desktop"',
    );
    expect(read(kept, 'fpm')).toContain('\n-d\nlibvulkan1\n');
    expect(read(kept, 'deb/usr/bin/anneal')).toContain('exec /opt/Anneal/resources/anneal/bin/anneal');
  });

  test("the AppImage opens its app, passes Electron's flags on, and is the command too", async () => {
    const anneal = appImageUser({ DISPLAY: 'none' });
    for (const args of [[], ['--ozone-platform=x11']]) expect((await anneal.run(args)).status).toBe(0);
    const { HOME, PATH } = anneal.env;
    expect(read(HOME, 'opened')).toBe(`|${PATH}|\n--ozone-platform=x11|${PATH}|\n`);
    expect((await anneal.run('--version')).stdout.trim()).toBe(readJson(ROOT, 'package.json').version);
  });

  test('where the sandbox cannot start, the AppImage says so and serves a browser until the message is closed', async () => {
    const zenity = 'echo "$*" > "$HOME/said"; until [[ -e $HOME/pressed ]]; do /bin/sleep 0.05; done; exit 1';
    const PATH = standIns({ zenity, 'xdg-open': 'echo "$1" > "$HOME/browsed"' });
    // Root would be told something else.
    const NODE_OPTIONS = '--import=data:text/javascript,process.getuid=()=>1000';
    const anneal = appImageUser({ DISPLAY: 'none', NO_NAMESPACES: '1', PATH, NODE_OPTIONS });
    const { ended } = anneal.start();
    const written = (name) =>
      until(() => fs.existsSync(path.join(anneal.env.HOME, name)) && read(anneal.env.HOME, name));
    expect(await written('said')).toContain("lets no AppImage start Electron's sandbox (install the .deb");
    expect(await written('said')).not.toContain(await written('browsed'));
    expect(await (await fetch(await written('browsed'))).text()).toContain('<title>Anneal</title>');
    fs.writeFileSync(path.join(anneal.env.HOME, 'pressed'), '');
    expect((await ended).status).toBe(0);
    expect(await written('opened')).toBe(`|${PATH}|\n`);
  });

  test("the archive's entry starts the shell from the copy, and its menu puts the AppImage on the PATH", async () => {
    const archive = path.join(mount, 'resources/app');
    extractAll(`${archive}.asar`, archive);
    const host = [process.execPath, path.join(ROOT, 'tests/support/packaged-shell.js'), archive];
    // With no TERM it would take the login shell's PATH, and install the native runtime.
    const { env, run, copies } = newUser(host, {
      TERM: 'xterm',
      APPDIR: mount,
      APPIMAGE: '/apps/Anneal.AppImage',
    });
    const { stdout, stderr } = await run();
    expect(stderr).toBe('');
    expect(JSON.parse(stdout)).toMatchObject({
      preload: expect.stringContaining(copies),
      ended: { result: { state: 'done' } },
      message: expect.stringContaining('not on your PATH'),
      copied: expect.stringContaining('$HOME/.local/bin'),
    });
    expect(read(env.HOME, '.local/bin/anneal')).toContain("exec '/apps/Anneal.AppImage'");
  });

  test('an upgrade leaves a running job its files, and takes them once it has ended', async () => {
    const install = path.join(scratch(), 'anneal');
    spawnSync('cp', ['-al', resources, install]);
    const anneal = newUser([path.join(install, 'bin/anneal')]);
    await anneal.json('train', '--data', 'text.txt', TINY, '--steps', 100, '--out', 'run', '--detach');
    const worker = await pausedAfter(anneal.at('run'), 1, 0);
    const [old] = anneal.builds();
    fs.rmSync(path.join(install, 'installed.json'));
    fs.writeFileSync(path.join(install, 'installed.json'), JSON.stringify({ build: 'newer' }));
    await killSupervisor(anneal);
    await anneal.json('jobs');
    expect(anneal.builds()).toEqual([old, 'newer']);
    worker.resume();
    await until(() => fs.existsSync(attemptFile(anneal.at('run'), 1, 'exit.json')));
    await until(async () => (await anneal.json('jobs'))[0].state === 'done' && anneal.builds().length === 1);
  });

  test('with no room for its copy, the command says so and still works', async () => {
    const anneal = appImageUser();
    fs.mkdirSync(path.dirname(anneal.copies), { recursive: true });
    fs.writeFileSync(anneal.copies, '');
    const { stdout, stderr } = await anneal.run('jobs', '--json');
    expect([JSON.parse(stdout), stderr]).toEqual([
      [],
      expect.stringContaining('cannot keep a copy of itself'),
    ]);
  });

  test.skipIf(lacksServers)('a run goes from the app to a server', async () => {
    const server = await preparedServer('a');
    const anneal = appImageUser({ PATH: process.env.PATH });
    writeServers(path.join(anneal.home, 'servers.json'), [server.entry]);
    expect((await anneal.train('--steps', 20, '--on', 'a', '--device', 'cpu', '--upload')).engine).toBe(
      'native',
    );
    const uploaded = fs
      .readdirSync(server.home, { recursive: true })
      .filter((file) => file.endsWith('.node'));
    expect(uploaded.map((file) => path.basename(path.dirname(file))).sort()).toEqual([
      'linux-arm64',
      'linux-x64',
      'linux_arm64',
      'linux_x64',
    ]);
  });

  test("says so where Electron's binary cannot be had", async () => {
    const mirror = await localServer({});
    vi.stubEnv('ELECTRON_MIRROR', `${mirror.url}/`).stubEnv('XDG_CACHE_HOME', scratch());
    await expect(buildInstallers(project, scratch(), {})).rejects.toThrow(
      /binary of Electron \S+ cannot be had here.*--electron/s,
    );
    expect(mirror.requests).not.toEqual([]);
  });
});
