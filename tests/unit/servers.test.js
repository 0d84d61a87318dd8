/** The servers file, the choice of a GPU, and the pure parts of ssh. */
import { execFileSync } from 'node:child_process';
import { createHmac } from 'node:crypto';
import fs from 'node:fs';
import { Command } from 'commander';
import fc from 'fast-check';
import { beforeEach, describe, expect, test } from 'vitest';
import { addGpuFlags } from '../../cli/commands/gpus.ts';
import {
  serverProblems,
  thresholdProblems,
  readServersFile,
  removeServer,
  saveServer,
  saveThreshold,
} from '../../core/servers/config/servers-file.ts';
import { freeGpus, selectGpu } from '../../core/servers/pick.ts';
import { configuredHosts, matchesWildcard } from '../../core/servers/ssh/config-file.ts';
import { checkHostKey, parseKnownHosts } from '../../core/servers/ssh/known-hosts.ts';
import { outputBetweenMarkers } from '../../core/servers/transport/run.ts';
import { bashWord } from '../../core/servers/transport/shell.ts';
import { readJson, scratch, scratchFile, thrownBy } from '../support/scratch.js';

describe('the servers file', () => {
  const read = (content) => readServersFile(scratchFile('lab.json', content));
  const TEXT =
    '{\r\n "servers": [{"name": "größe", "host": "gpu1", "user": null, "identity_file": "keys/id"}]\r\n}\r\n';
  const utf16 = Buffer.from(`\ufeff${TEXT}`, 'utf16le');
  const own = () => `${process.env.ANNEAL_HOME}/servers.json`;
  beforeEach(() => fs.rmSync(own(), { force: true }));

  test.each([
    ['UTF-8', TEXT],
    ['a byte-order mark', `\ufeff${TEXT}`],
    ['UTF-16', utf16],
    ['big-endian UTF-16', Buffer.from(utf16).swap16()],
    ['Latin-1', Buffer.from(TEXT, 'latin1')],
  ])('is read without a version, in %s', (_, content) => {
    const { file, servers, threshold, notes } = read(content);
    expect(threshold).toEqual({ max_memory_used_mib: 1024, max_utilization_percent: 10, observe_sec: 3 });
    expect(servers).toMatchObject([
      {
        name: 'größe',
        priority: 1,
        data_ready: true,
        identity_file: file.replace('lab.json', 'keys/id'),
      },
    ]);
    expect(notes).toEqual([]);
  });

  test.each([
    ['', /is empty/],
    ['{"servers": [\n{"name": "a",}\n]}', /not valid JSON at line 2/],
    ['[{"name": "a"}]', /not a servers file/],
    ['{"hosts": []}', /"servers" must be a list/],
    ['{"servers": ["a"]}', /server 1 must be an object.*but is "a"/],
    ['{"servers": [{"host": "a"}]}', /"name" of server 1 must be text/],
    [
      '{"servers": [{"name": "a", "port": "22"}]}',
      /"port" of server "a" must be a whole number.*but is "22"/,
    ],
    ['{"servers": [{"name": "a", "port": 70000}]}', /from 1 to 65535, but is 70000/],
    ['{"servers": [{"name": "a", "data_ready": "no"}]}', /must be true or false/],
    ['{"servers": [{"name": "a", "host": "-oProxyCommand"}]}', /"host" of server "a" must be an address/],
    ['{"servers": [{"name": "a", "user": "$(id)"}]}', /must be a login name/],
    ['{"servers": [{"name": "big box"}]}', /"host" of server "big box" is needed/],
    ['{"servers": [{"name": "a", "slurm": {"time_limit": "4h"}}]}', /"slurm.time_limit" of server "a"/],
    ['{"servers": [{"name": "a"}, {"name": "A"}]}', /two servers are named "A"/],
    ['{"servers": [], "threshold": {"observe_sec": -1}}', /"threshold.observe_sec" must be a number from 0/],
    ['{"servers": [], "version": 2}', /newer Anneal/],
  ])('%s is refused', (content, message) => {
    expect(thrownBy(() => read(content))).toMatchObject({
      refused: true,
      message: expect.stringMatching(message),
    });
  });

  test('an edit keeps what Anneal does not know, and points it out', async () => {
    fs.writeFileSync(
      own(),
      '{"note": "ours", "servers": [{"name": "a", "data_redy": false}, {"name": "b"}]}',
    );
    await Promise.all([
      saveServer({ name: 'c' }),
      saveThreshold({ observe_sec: 5 }),
      saveServer({ name: 'd' }, 'B'),
    ]);
    await removeServer('c');
    expect(readJson(own())).toEqual({
      version: 1,
      note: 'ours',
      threshold: { observe_sec: 5 },
      servers: [{ name: 'a', data_redy: false }, { name: 'd' }],
    });
    expect(readServersFile().notes).toEqual([
      expect.stringMatching(/^"note"/),
      expect.stringMatching(/^"data_redy" in server "a"/),
    ]);
  });

  test.each(['{"servers": [{"name": "a"}', '{"servers": [{"name": "b"}]}'])(
    'a bad edit leaves %s as it is',
    async (text) => {
      fs.writeFileSync(own(), text);
      await expect(saveServer({ name: 'B' })).rejects.toMatchObject({ code: 'bad-servers-file' });
      expect(fs.readFileSync(own(), 'utf8')).toBe(text);
    },
  );

  test.each([-1, 0.5, 1e6, 1e300, NaN, '', 'abc'])(
    "a form's number %j gets a plain message, or none",
    (value) => {
      const slurm = { cpus: value, gpu_memory_gib: value };
      const threshold = { max_memory_used_mib: value, max_utilization_percent: value, observe_sec: value };
      const problems = {
        ...serverProblems({ name: 'z', port: value, priority: value, slurm }),
        ...thresholdProblems(threshold),
      };
      expect(problems).toHaveProperty('port');
      for (const problem of Object.values(problems))
        expect(problem).toMatch(/^It must be a (whole )?number[\w ]*\.$/);
    },
  );

  test('any JSON is either read or refused in words', () => {
    const keys = fc.constantFrom('name', 'host', 'port', 'slurm', 'local', 'identity_file');
    const server = fc.oneof(
      fc.jsonValue({ maxDepth: 1 }),
      fc.dictionary(keys, fc.oneof(fc.constant('a'), fc.jsonValue({ maxDepth: 1 }))),
    );
    fc.assert(
      fc.property(fc.array(server, { maxLength: 2 }), (servers) => {
        fs.writeFileSync(own(), JSON.stringify({ servers }));
        try {
          expect(readServersFile().servers).toHaveLength(servers.length);
        } catch (error) {
          expect(error.code).toBe('bad-servers-file');
        }
      }),
    );
  });
});

describe('choosing a GPU', () => {
  const card = (state, index) => ({
    index,
    state,
    reason: 'Why.',
    vendor: 'nvidia',
    memory_free_mib: 8000,
    slices: null,
    ...(state.state && state),
  });
  const server = (name, states, more) => ({
    name,
    reachable: true,
    error: null,
    priority: 1,
    data_ready: true,
    gpus: states.map(card),
    ...more,
  });
  const LAB = [
    server('down', [], { reachable: false, error: 'No route.' }),
    server('blind', [], { error: 'nvidia-smi failed.' }),
    server('near', ['busy', 'shared', 'unknown']),
    server(
      'far',
      ['busy', { state: 'unused', vendor: 'amd' }, 'unused', { state: 'unused', memory_free_mib: 40000 }],
      { priority: 2 },
    ),
    server('new', ['unused'], { priority: 0, data_ready: false }),
    server('cluster', [], { slurm: { partitions: [] } }),
  ];
  const picked = (request, needs) => {
    const { pick } = selectGpu(LAB, request, needs);
    return pick && `${pick.server} ${pick.gpu}${pick.forced ? '!' : ''}`;
  };

  test.each([
    [{}, {}, 'far 1'],
    [{ noData: true }, {}, 'new 0'],
    [{ server: 'NEAR' }, {}, 'near 1'],
    [{ server: 'blind' }, {}, null],
    [{ server: 'near', gpu: 1, force: true }, {}, 'near 1'],
    [{ server: 'near', gpu: 0, force: true }, {}, 'near 0!'],
    [{ server: 'near', gpu: 2, force: true }, {}, 'near 2!'],
    [{ server: 'blind', gpu: 7, force: true }, {}, 'blind 7!'],
    [{}, { vendor: 'nvidia' }, 'far 2'],
    [{}, { freeMemoryMib: 9000 }, 'far 3'],
  ])('%j with %j gets %s', (request, needs, expected) => expect(picked(request, needs)).toBe(expected));

  test.each([
    [{ gpu: 0 }, {}, /on which server/],
    [{ server: 'near', force: true }, {}, /only to a GPU that you name/],
    [{ server: 'near', gpu: -1 }, {}, /index of one GPU/],
    [{ server: 'near', gpu: 0.5 }, {}, /index of one GPU/],
    [{ server: 'other' }, {}, /no server "other"/],
    [{ server: 'new', gpu: 0, force: true }, {}, /data is not on new/],
    [{ server: 'down', gpu: 0, force: true }, {}, /unreachable. No route/],
    [{ server: 'near', gpu: 3, force: true }, {}, /has no GPU 3/],
    [{ server: 'near', gpu: 0 }, {}, /is busy: Why/],
    [{ server: 'near', gpu: 2 }, {}, /is unknown: Why/],
    [{ server: 'blind', gpu: 0 }, {}, /is unknown: nvidia-smi failed/],
    [{ server: 'cluster', gpu: 0 }, {}, /Slurm chooses/],
    [{ server: 'far', gpu: 1, force: true }, { vendor: 'nvidia' }, /not the NVIDIA GPU/],
    [{ server: 'far', gpu: 2 }, { freeMemoryMib: 10240 }, /has 7.8 GiB free, and the job needs 10 GiB/],
  ])('%j with %j is refused', (request, needs, message) => {
    expect(thrownBy(() => picked(request, needs))).toMatchObject({
      refused: true,
      message: expect.stringMatching(message),
    });
  });

  test('without a pick, it says what stands in the way on each server', () => {
    expect(selectGpu(LAB, {}, { freeMemoryMib: 81920 }).reason).toMatch(
      /down is unreachable, blind shows no GPU, GPU 1 of near has 7.8 GiB free.*new lacks the lab's data/,
    );
  });

  test('free GPUs are ranked by state, priority, place in the file and index', () => {
    const states = fc.array(fc.constantFrom('unused', 'shared', 'busy', 'unknown'), { maxLength: 3 });
    fc.assert(
      fc.property(fc.array(fc.tuple(states, fc.nat(2)), { maxLength: 5 }), (rows) => {
        const lab = rows.map(([each, priority], at) => server(String(at), each, { priority }));
        const ranks = lab.flatMap(({ name, priority, gpus }) =>
          gpus.flatMap(
            ({ state, index }) =>
              ({ unused: `0${priority}${name}${index}`, shared: `1${priority}${name}${index}` })[state] ?? [],
          ),
        );
        const order = freeGpus(lab, {}, {}).map(({ server, gpu }) => `${server.name}${gpu.index}`);
        expect(order).toEqual(ranks.sort().map((rank) => rank.slice(2)));
        const { pick } = selectGpu(lab);
        expect(pick ? `${pick.server}${pick.gpu}` : undefined).toBe(order[0]);
      }),
    );
  });

  test("its flags live beside a command's own --data", () => {
    const command = new Command().option('--data <file>');
    const choice = addGpuFlags(command);
    command.parse(['--data', 'a.txt', '--no-data', '--gpu', '2'], { from: 'user' });
    expect([command.opts().data, choice()]).toEqual(['a.txt', { noData: true, gpu: 2 }]);
  });
});

describe('ssh', () => {
  const salt = Buffer.alloc(20, 7);
  const hashed = (name) =>
    `|1|${salt.toString('base64')}|${createHmac('sha1', salt).update(name).digest('base64')}`;

  test.each([
    ['other,GPU1 ssh-ed25519 AAAA comment', 'gpu1', 'trusted'],
    ['gpu1 ssh-ed25519 BBBB\r\ngpu1 ssh-ed25519 AAAA\r\n', 'gpu1', 'trusted'],
    ['gpu1 ssh-ed25519 BBBB', 'gpu1', 'changed'],
    ['gpu10 ssh-ed25519 AAAA\n# gpu1 ssh-ed25519 AAAA\nbroken', 'gpu1', 'new'],
    ['[gpu1]:2222 ssh-ed25519 AAAA', '[gpu1]:2222', 'trusted'],
    ['[gpu1]:2222 ssh-ed25519 AAAA', 'gpu1', 'new'],
    ['gpu1 ssh-ed25519 AAAA', '[gpu1]:2222', 'trusted'],
    ['gpu1 ssh-ed25519 BBBB', '[gpu1]:2222', 'new'],
    ['gpu?.*.org ssh-ed25519 AAAA', 'gpu1.lab.org', 'trusted'],
    ['gpu*,!gpu1 ssh-ed25519 AAAA', 'gpu1', 'new'],
    [`${hashed('gpu1')} ssh-ed25519 AAAA`, 'gpu1', 'trusted'],
    [`${hashed('gpu1')} ssh-ed25519 BBBB`, 'gpu1', 'changed'],
    [`${hashed('gpu2')} ssh-ed25519 AAAA`, 'gpu1', 'new'],
    ['gpu1 ssh-ed25519 AAAA\n@revoked * ssh-ed25519 AAAA', 'gpu1', 'revoked'],
    ['@cert-authority * ssh-ed25519 AAAA', 'gpu1', 'new'],
  ])('known_hosts %j makes the key of %s %s', (text, name, verdict) => {
    expect(checkHostKey(parseKnownHosts(text, 'file'), name, Buffer.from('AAAA', 'base64')).is).toBe(verdict);
  });

  test("the configuration's hosts are offered, through Include, and nothing in it is run", () => {
    const HOME = scratch({
      '.ssh/lab/a.conf': 'Include config\nhost=gpu2\n  hostname %h.lab\n',
      'my hosts': 'Host gpu3 gpu1\n',
    });
    fs.writeFileSync(
      `${HOME}/.ssh/config`,
      `Include lab/*.conf "~/my hosts" absent\r\nHost gpu1 *.org !bad\r\n  User me\r\nMatch exec "touch '${HOME}/ran'"\r\n  Port 1\r\n`,
    );
    expect(configuredHosts({ HOME })).toEqual([
      { alias: 'gpu2', address: 'gpu2.lab' },
      { alias: 'gpu3', address: 'gpu3' },
      { alias: 'gpu1', address: 'me@gpu1' },
    ]);
    expect(fs.existsSync(`${HOME}/ran`)).toBe(false);
  });

  test('any text reaches bash as itself', () => {
    const texts = [
      ...fc.sample(fc.string({ unit: 'binary' })),
      ...fc.sample(fc.string({ unit: 'binary-ascii' })),
    ].map((text) => text.replaceAll('\0', ''));
    const input = `printf '%s\\0' ${texts.map(bashWord).join(' ')}`;
    expect(input).not.toContain('\n');
    expect(execFileSync('bash', ['--norc'], { input, encoding: 'utf8' }).split('\0').slice(0, -1)).toEqual(
      texts,
    );
  });

  test("a frame gives the script's bytes, wherever the stream is cut into chunks", () => {
    const marker = '\x1emark';
    const bytes = fc
      .array(fc.constantFrom('\x1e', '\x1emar', 'x', '\n', '\xff', '\0'))
      .map((parts) => parts.join(''));
    fc.assert(
      fc.property(bytes, bytes, fc.integer({ min: 1, max: 9 }), (noise, content, size) => {
        const stream = Buffer.from(`${noise}${marker}${content}${marker}42\n${noise}`, 'latin1');
        const cutter = outputBetweenMarkers(marker);
        let found = '';
        for (let at = 0; at < stream.length; at += size)
          found += cutter.push(stream.subarray(at, at + size)).toString('latin1');
        expect([found, cutter.trailer]).toEqual([content, '42']);
      }),
    );
  });
});

test("ssh's wildcards match as the same regular expression does", () => {
  const word = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });
  fc.assert(
    fc.property(word('a', 'b', '*', '?'), word('a', 'b'), (pattern, text) => {
      const expression = new RegExp(`^${pattern.replaceAll('?', '.').replaceAll('*', '.*')}$`);
      expect(matchesWildcard(pattern, text)).toBe(expression.test(text));
    }),
    { numRuns: 2000 },
  );
});
