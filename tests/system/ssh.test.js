/** The transport and its logins, against real OpenSSH. */
import { execFileSync, spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { PassThrough } from 'node:stream';
import { afterEach, describe, expect, test } from 'vitest';
import { serverSchema, thresholdSchema } from '../../core/servers/config/server.ts';
import { Prober } from '../../core/servers/probe/prober.ts';
import { Connections } from '../../core/servers/ssh/connections.ts';
import { QuestionRelay } from '../../core/servers/ssh/questions.ts';
import { until } from '../support/anneal.js';
import { labServer, lacksServers, silentPort, userEnvironment } from '../support/lab.js';
import { cleanUp, onCleanUp, scratch } from '../support/scratch.js';
import { freePort, makeKey, USER } from '../support/sshd.js';

afterEach(cleanUp);

const AWKWARD = `a b 'c' "d" $(touch ran) \`e\` \\n !x\nnew line\t\u00e9\u{1f525}`;
const NOISE = 'echo "Welcome to the lab"; printf "no newline"; echo "module: warning" >&2';

/** A user at a workstation, who gives `answers` to the questions in turn. Without any, nobody is there. */
function user({ files, answers, environment: extra } = {}) {
  const connections = new Connections();
  onCleanUp(() => connections.close());
  const environment = { ...userEnvironment(files), ...extra };
  const asked = [];
  const given = new Map();
  async function ask(question) {
    if (!given.has(question.id)) given.set(question.id, answers[asked.push(question) - 1] ?? null);
    return given.get(question.id);
  }
  const shell = (entry, access) =>
    connections.shell(serverSchema.parse(entry), { environment, ask: answers && ask, ...access });
  const greet = async (entry, access) =>
    (await (await shell(entry, access)).run('echo "$HOME"')).stdout.trim();
  return { shell, greet, asked, sshFile: (name) => path.join(environment.HOME, '.ssh', name) };
}

const codeOf = (promise) =>
  promise.then(
    () => 'no error',
    (error) => error.code ?? error,
  );
const isAlive = (pid) =>
  /^\d+ \(.*\) [^Z]/.test(fs.existsSync(`/proc/${pid}`) ? fs.readFileSync(`/proc/${pid}/stat`, 'utf8') : '');
const hostBlock = (alias, { address }, more = '') =>
  `Host ${alias}\n HostName 127.0.0.1\n Port ${address.port}\n User ${USER}\n IdentityFile "${address.identity_file}"\n UserKnownHostsFile "${address.known_hosts}"\n ${more}\n`;

describe.skipIf(lacksServers).each(['ssh2', 'system', 'local'])('a shell over %s', (way) => {
  async function open(options) {
    const server = await labServer('a', options);
    for (const file of ['.bashrc', '.tcshrc'])
      fs.writeFileSync(path.join(server.home, file), file === '.bashrc' ? NOISE : 'echo Welcome\n');
    const me = user(
      way === 'local' ? { environment: { HOME: server.home, BASH_ENV: `${server.home}/.bashrc` } } : {},
    );
    const entry =
      way === 'local' ? { name: 'a', local: true } : { ...server.entry, system_ssh: way === 'system' };
    return { server, shell: await me.shell(entry), again: () => me.shell(entry) };
  }

  test.each(['bash', 'tcsh'])(
    'gives only the script’s own output, and text stays text, under %s',
    async (loginShell) => {
      const { server, shell } = await open({ shell: loginShell });
      const result = await shell.run('printf %s "$text"; pwd >&2; exit 255', {
        variables: { text: AWKWARD },
      });
      expect(result).toEqual({ status: 255, stdout: AWKWARD, stderr: `${server.home}\n` });
      expect(fs.existsSync(path.join(server.home, 'ran'))).toBe(false);
      expect((await shell.run('if')).status).not.toBe(0);
      expect((await shell.run('cat; echo done')).stdout).toBe('done\n');
    },
  );

  test('copies bytes both ways through cat', async () => {
    const { shell } = await open();
    const folder = scratch({ sent: randomBytes(12 << 20) });
    const digest = (name) =>
      createHash('sha256')
        .update(fs.readFileSync(path.join(folder, name)))
        .digest('hex');
    const input = fs.createReadStream(path.join(folder, 'sent'));
    expect((await shell.run('cat >copy; sha256sum <copy', { input })).stdout).toContain(digest('sent'));
    await shell.run('cat copy', { output: fs.createWriteStream(path.join(folder, 'back')) });
    expect(digest('back')).toBe(digest('sent'));

    // What a script leaves unread is not run, and a source or a sink that fails is the run's failure.
    expect(await shell.run('exit 3', { input: 'touch ran\n'.repeat(500_000) })).toMatchObject({ status: 3 });
    expect((await shell.run('ls')).stdout).toBe('copy\n');
    expect(await codeOf(shell.run('cat', { input: fs.createReadStream(`${folder}/absent`) }))).toBe('ENOENT');
    expect(await codeOf(shell.run('cat copy', { output: fs.createWriteStream('/dev/full') }))).toBe('ENOSPC');
    expect((await shell.run('echo alive')).stdout).toBe('alive\n');
  });

  test('a script is ended when it is cancelled or late, and what it has detached is not', async () => {
    const { shell } = await open();
    const output = new PassThrough();
    const controller = new AbortController();
    const script = 'setsid sleep 60 >/dev/null 2>&1 & kept=$!; sleep 60 & sleep 0.2; echo $kept $!; wait';
    const running = codeOf(shell.run(script, { output, signal: controller.signal }));
    const [kept, ended] = String(await until(() => output.read()))
      .split(' ')
      .map(Number);
    onCleanUp(() => process.kill(kept));
    controller.abort();
    expect(await running).toBe('cancelled');
    await until(() => !isAlive(ended));
    expect(isAlive(kept)).toBe(true);
    expect(await codeOf(shell.run('sleep 60', { deadlineMs: 200 }))).toBe('timed-out');
  });

  if (way === 'local') return;

  test('one login carries many commands, and a lost one is no failed command', async () => {
    const { server, shell, again } = await open();
    const results = await Promise.all(
      Array.from({ length: 24 }, (_, i) => shell.run(`sleep 0.2; echo ${i}`)),
    );
    expect(results.map(({ stdout }) => Number(stdout))).toEqual([...results.keys()]);
    expect(server.logins()).toBe(1);

    const output = new PassThrough();
    const running = codeOf(shell.run('echo started; sleep 60', { output }));
    await until(() => output.read());
    server.disconnect();
    expect(await running).toBe('connection-lost');
    expect(await codeOf(shell.run('true'))).toBe('connection-lost');
    expect((await (await again()).run('echo back')).stdout).toBe('back\n');
    expect(server.logins()).toBe(2);
  });
});

describe.skipIf(lacksServers).each([false, true])('a login with system_ssh %s', (system_ssh) => {
  const entryOf = (server, more) => ({ ...server.entry, system_ssh, ...more });

  test('asks about an unknown host key, and writes it down only when told to', async () => {
    const server = await labServer('a');
    const entry = entryOf(server, { known_hosts: undefined });
    expect(await codeOf(user().shell(entry))).toBe('login-needed');
    const me = user({
      answers: [null, []],
      files: { known_hosts: '# no line end', config: 'HashKnownHosts yes' },
    });
    fs.appendFileSync(me.sshFile('known_hosts'), system_ssh ? '\n' : '');
    expect(await codeOf(me.shell(entry))).toBe('login-declined');
    expect(server.logins()).toBe(0);
    expect(await me.greet(entry, { retry: true })).toBe(server.home);

    const printed = execFileSync('ssh-keygen', ['-lf', `${server.folder}/host_ed25519.pub`], {
      encoding: 'utf8',
    });
    expect(me.asked[1].text).toContain(printed.split(' ')[1]);
    const lookUp = ['-F', `[127.0.0.1]:${server.port}`, '-f', me.sshFile('known_hosts')];
    expect(execFileSync('ssh-keygen', lookUp, { encoding: 'utf8' })).toMatch(/^\|1\|/m);
    expect(await user().greet({ ...entry, known_hosts: me.sshFile('known_hosts') })).toBe(server.home);
  });

  test('refuses a changed host key, whatever the configuration allows', async () => {
    const server = await labServer('a');
    fs.writeFileSync(
      server.address.known_hosts,
      `[127.0.0.1]:${server.port} ${makeKey(`${scratch()}/other`)}\n`,
    );
    const me = user({ answers: [[]], files: { config: 'StrictHostKeyChecking no' } });
    await expect(me.shell(entryOf(server))).rejects.toMatchObject({
      code: 'host-key-changed',
      hint: expect.stringContaining(
        `ssh-keygen -R '[127.0.0.1]:${server.port}' -f '${server.address.known_hosts}'`,
      ),
    });
    expect([me.asked.length, server.count(/publickey/)]).toEqual([0, 0]);
  });

  test('is tried again after a refusal only when the user asks', async () => {
    const server = await labServer('a');
    const identity_file = `${scratch()}/key`;
    const key = makeKey(identity_file);
    const [me, entry] = [user(), entryOf(server, { identity_file })];
    for (let round = 0; round < 3; round++) expect(await codeOf(me.shell(entry))).toBe('login-refused');
    expect(server.count(/Connection from/)).toBe(1);
    server.authorize(key);
    expect(await me.greet(entry, { retry: true })).toBe(server.home);
  });

  test('gives a password and then a second factor, and a wrong password only once', async () => {
    const config = ['AuthenticationMethods password,keyboard-interactive'];
    const server = await labServer('a', { config, answers: ['pass word', '123456'] });
    const me = user({ answers: [['wrong'], ['pass word'], ['123456']] });
    expect(await codeOf(me.shell(entryOf(server)))).toBe('login-refused');
    expect([me.asked.length, server.count(/Failed password/)]).toEqual([1, 1]);
    expect(await me.greet(entryOf(server), { retry: true })).toBe(server.home);
    expect(me.asked.map(({ fields }) => fields)).toMatchObject(Array(3).fill([{ secret: true }]));
  });

  test('sends nothing when the user declines', async () => {
    const server = await labServer('a', { config: ['PubkeyAuthentication no'], answers: ['secret'] });
    expect(await codeOf(user({ answers: [null] }).shell(entryOf(server)))).toBe('login-declined');
    expect(server.count(/Failed (password|keyboard)/)).toBe(0);
  });

  test.each(['ed25519', 'rsa'])('gives a locked %s key and then a second factor', async (type) => {
    const server = await labServer('a', {
      config: ['AuthenticationMethods publickey,keyboard-interactive'],
      answers: ['42'],
    });
    const identity_file = `${scratch()}/key`;
    server.authorize(makeKey(identity_file, { type, passphrase: 'open sesame' }));
    const me = user({ answers: [['open sesame'], ['42']] });
    expect(await me.greet(entryOf(server, { identity_file }))).toBe(server.home);
  });

  test('goes through a jump host', async () => {
    const [gate, server] = [await labServer('gate'), await labServer('a')];
    const config = hostBlock('a', server, 'ProxyJump gate') + hostBlock('gate', gate);
    // OpenSSH hands the path of its configuration to the jump's ssh unquoted, so this one has no space.
    const HOME = `/tmp/anneal-home-${gate.port}`;
    fs.symlinkSync(userEnvironment({ config }).HOME, HOME);
    onCleanUp(() => fs.rmSync(HOME));
    expect(await user({ environment: { HOME } }).greet({ name: 'a', system_ssh })).toBe(server.home);
    expect(gate.logins()).toBe(1);
  });

  test('says why a server cannot be reached', async () => {
    const me = user({ files: { config: 'ConnectTimeout 1' } });
    const at = (port) => me.shell({ name: 'a', host: '127.0.0.1', port, system_ssh });
    await expect(at(await freePort())).rejects.toMatchObject({
      code: 'unreachable',
      message: expect.stringMatching(/refused/),
    });
    await expect(at(await silentPort())).rejects.toThrow(/no answer within 1 s|timed out/);
  });
});

describe.skipIf(lacksServers)('ssh2', () => {
  test('offers the known type of host key first, and refuses one that is revoked meanwhile', async () => {
    const server = await labServer('a', { hostKeyTypes: ['rsa', 'ecdsa', 'ed25519'] });
    const me = user();
    expect(await me.greet(server.entry)).toBe(server.home);
    fs.appendFileSync(server.address.known_hosts, `@revoked * ${server.hostKeys[0]}\n`);
    expect(await codeOf(me.shell(server.entry, { retry: true }))).toBe('host-key-revoked');
    expect(await codeOf(user().shell(server.entry))).toBe('host-key-revoked');
  });

  test('logs in to a jump host once for all behind it, and verifies every hop', async () => {
    const outer = await labServer('outer', { config: ['PubkeyAuthentication no'], answers: ['secret'] });
    const [inner, a, b] = [await labServer('inner'), await labServer('a'), await labServer('b')];
    const hosts = [a, b].map((each) => hostBlock(each.name, each, 'ProxyJump outer,inner'));
    const files = {
      config: 'Include conf.d/*\n',
      'conf.d/lab': hosts.join('') + hostBlock('outer', outer) + hostBlock('inner', inner),
    };
    const me = user({ files, answers: [['secret'], ['secret']] });
    expect(await Promise.all(['a', 'b'].map((name) => me.greet({ name })))).toEqual([a.home, b.home]);
    expect([me.asked.length, outer.logins(), inner.logins()]).toEqual([1, 1, 1]);

    const shell = await me.shell({ name: 'a' });
    const running = codeOf(shell.run('sleep 60'));
    outer.disconnect();
    expect(await running).toBe('connection-lost');
    expect(await codeOf(me.shell({ name: 'a' }, { ask: undefined }))).toBe('login-needed');
    const attempts = outer.count(/Connection from/);
    expect(await codeOf(me.shell({ name: 'b' }, { ask: undefined }))).toBe('login-needed');
    expect(outer.count(/Connection from/)).toBe(attempts);

    fs.writeFileSync(inner.address.known_hosts, `[127.0.0.1]:${inner.port} ${a.hostKeys[0]}\n`);
    await expect(me.shell({ name: 'a' })).rejects.toThrow(`[127.0.0.1]:${inner.port} has changed`);
  });

  test('goes through a ProxyCommand, and reports one that fails', async () => {
    const [gate, server] = [await labServer('gate'), await labServer('a')];
    const proxy = 'ProxyCommand ssh -F "$HOME/.ssh/config" -W %h:%p gate';
    const broken = `ProxyCommand sh -c 'echo no tunnel >&2'`;
    const me = user({
      files: {
        config: hostBlock('a', server, proxy) + hostBlock('b', server, broken) + hostBlock('gate', gate),
      },
    });
    expect(await me.greet({ name: 'a' })).toBe(server.home);
    expect(gate.logins()).toBe(1);
    await expect(me.shell({ name: 'b' })).rejects.toThrow(/no tunnel/);
  });

  test("uses the caller's agent, and asks for no passphrase of a key that it holds or that the server refuses", async () => {
    const server = await labServer('a');
    const SSH_AUTH_SOCK = `${scratch()}/agent`;
    const agent = spawn('ssh-agent', ['-D', '-a', SSH_AUTH_SOCK], { stdio: 'ignore' });
    onCleanUp(() => agent.kill());
    await until(() => fs.existsSync(SSH_AUTH_SOCK));
    execFileSync('ssh-add', ['-q', server.address.identity_file], { env: { ...process.env, SSH_AUTH_SOCK } });
    const me = user({ environment: { SSH_AUTH_SOCK } });
    makeKey(me.sshFile('id_ed25519'), { passphrase: 'never asked' });
    expect(await me.greet({ ...server.entry, identity_file: undefined })).toBe(server.home);
    expect(await user({ environment: { SSH_AUTH_SOCK: `${SSH_AUTH_SOCK}-gone` } }).greet(server.entry)).toBe(
      server.home,
    );
  });

  test.each([{ type: 'ecdsa' }, { type: 'rsa', format: 'PEM' }])(
    'unlocks a key %j once for every server',
    async (kind) => {
      const [a, b] = [await labServer('a'), await labServer('b')];
      const identity_file = `${scratch()}/key`;
      const key = makeKey(identity_file, { ...kind, passphrase: 'open sesame' });
      fs.rmSync(`${identity_file}.pub`);
      const me = user({ answers: [['wrong'], ['open sesame']] });
      for (const server of [a, b]) {
        server.authorize(key);
        expect(await me.greet({ ...server.entry, identity_file })).toBe(server.home);
      }
      expect(me.asked.map(({ text }) => text)).toEqual(['', 'That passphrase was wrong.']);
    },
  );

  test('one passphrase settles the questions of logins that ask at the same time', async () => {
    const servers = [await labServer('a'), await labServer('b')];
    const identity_file = `${scratch()}/key`;
    const key = makeKey(identity_file, { passphrase: 'open sesame' });
    const relay = new QuestionRelay();
    const events = [];
    const ask = relay.askerFor((event) => events.push(event));
    const me = user();
    const logins = servers.map((server) => {
      server.authorize(key);
      return me.greet({ ...server.entry, identity_file }, { ask });
    });
    await until(() => events.length === 2);
    await relay.answer(events[0].question.id, ['open sesame']);
    expect(events.slice(2)).toEqual(events.slice(0, 2).map(({ question }) => ({ withdrawn: question.id })));
    expect(await Promise.all(logins)).toEqual(servers.map(({ home }) => home));
  });

  test('withdraws a question when the server hangs up meanwhile', async () => {
    const server = await labServer('a', { config: ['PubkeyAuthentication no'], answers: ['secret'] });
    const events = [];
    const ask = new QuestionRelay().askerFor((event) => events.push(event));
    const login = codeOf(user().shell(server.entry, { ask }));
    await until(() => events.length === 1);
    server.disconnect();
    expect(await login).toBe('login-refused');
    await until(() => events[1]?.withdrawn === events[0].question.id);
  });

  test('a probe that finds its old connection dead makes a new one', async () => {
    const server = await labServer('a');
    const connections = new Connections();
    onCleanUp(() => connections.close());
    const [prober, access] = [new Prober(connections), { environment: userEnvironment() }];
    const probe = () =>
      prober.probe(serverSchema.parse(server.entry), thresholdSchema.parse({ observe_sec: 0 }), access);
    await probe();
    server.disconnect();
    expect(await probe()).toMatchObject({ reachable: true, gpus: [{ state: 'unused' }] });
    expect(server.logins()).toBe(2);
  });

  test('waits its turn on a server that allows two commands at a time', async () => {
    const shell = await user().shell((await labServer('a', { config: ['MaxSessions 2'] })).entry);
    const results = await Promise.all(Array.from({ length: 6 }, () => shell.run('sleep 0.1; echo ok')));
    expect(results.map(({ stdout }) => stdout)).toEqual(Array(6).fill('ok\n'));
  });

  test('says so when an account has no shell', async () => {
    const shell = await user().shell((await labServer('a', { shell: '/usr/sbin/nologin' })).entry);
    await expect(shell.run('true')).rejects.toThrow(/did not start bash: .*not available/);
  });

  test('reads the configuration itself where there is no ssh', async () => {
    const server = await labServer('a');
    const me = user({
      files: { config: 'Include more', more: hostBlock('a', server) },
      environment: { PATH: scratch() },
    });
    expect(await me.greet({ name: 'a' })).toBe(server.home);
  });

  test("leaves a key with a certificate to the system's ssh", async () => {
    const folder = scratch();
    for (const name of ['authority', 'key']) makeKey(`${folder}/${name}`);
    execFileSync('ssh-keygen', [
      '-q',
      '-s',
      `${folder}/authority`,
      '-I',
      'me',
      '-n',
      USER,
      `${folder}/key.pub`,
    ]);
    const server = await labServer('a', { config: [`TrustedUserCAKeys "${folder}/authority.pub"`] });
    expect(await user().greet({ ...server.entry, identity_file: `${folder}/key` })).toBe(server.home);
    expect(server.log()).toMatch(/Accepted publickey .*-CERT/);
  });
});
