/** The real probe script, run here against stand-in tools, and what is concluded from it. */
import fs from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { serverSchema, thresholdSchema } from '../../core/servers/config/server.ts';
import { selectGpu } from '../../core/servers/pick.ts';
import { parsePmon } from '../../core/servers/probe/nvidia.ts';
import { runProbe } from '../../core/servers/probe/prober.ts';
import { toView } from '../../core/servers/probe/report.ts';
import { parseSections } from '../../core/servers/probe/sections.ts';
import { parseGres, parseSinfo } from '../../core/servers/probe/slurm.ts';
import { localShell } from '../../core/servers/transport/local.ts';
import { gpuTools } from '../support/gpu-tools.js';
import { fixture, scratch } from '../support/scratch.js';

const THRESHOLD = thresholdSchema.parse({});
const SERVER = serverSchema.parse({ name: 'a' });

const caseFile = (number) =>
  fixture(`gpus/${fs.readdirSync(fixture('gpus')).find((name) => name.startsWith(number))}`);

async function sectionsOf(arrange, { server = SERVER, windowSec = 0.2 } = {}) {
  const bin = scratch();
  arrange(gpuTools(bin));
  const environment = {
    PATH: `${bin}:/usr/bin:/bin`,
    USER: 'user-b',
    TMUX_TMPDIR: bin,
    ANNEAL_LOCK_DIR: bin,
  };
  return runProbe(localShell('a', environment), server, windowSec);
}

const probeWith = async (arrange, options) =>
  toView(options?.server ?? SERVER, THRESHOLD, await sectionsOf(arrange, options));
const replay = (number, adjust, options) =>
  probeWith((tools) => [tools.replay(caseFile(number)), adjust?.(tools)], options);
const states = (view) => view.gpus.map(({ state }) => state);
const pick = (view, request) => selectGpu([view], request).pick?.gpu ?? null;

describe('the cases in fixtures/gpus', () => {
  test('01: four cards, with one process on two of them', async () => {
    const view = await replay('01');
    expect(states(view)).toEqual(['busy', 'unused', 'shared', 'busy']);
    expect(view.gpus.map(({ pattern }) => pattern)).toEqual([
      'steady',
      'idle',
      'holding-memory',
      'holding-memory',
    ]);
    const mine = { pid: 381204, user: 'user-b', yours: true, age_sec: 5231 };
    expect(view.gpus.map(({ processes }) => processes)).toMatchObject([
      [{ ...mine, memory_mib: 61226 }],
      [],
      [{ ...mine, memory_mib: 518 }],
      [{ user: 'a-long-user-name', yours: false, age_sec: 412880 }],
    ]);
    expect(view.gpus[0].reason).toBe('59.8 GiB in use, utilization up to 97 %.');
    expect(view.gpus[2].reason).toMatch(/in use by you/);
    expect(pick(view)).toBe(1);
  });

  test('02: shared by the desktop only', async () => {
    expect((await replay('02')).gpus).toMatchObject([
      { state: 'shared', reason: expect.stringMatching(/desktop only/) },
    ]);
  });

  test.each([0.2, 0])(
    '02: so is a desktop whose processes only draw, observed for %d s',
    async (windowSec) => {
      const sections = await sectionsOf(
        (tools) => {
          tools.show([{ memory: 612 }, { memory: 4 }]);
          tools.answer(
            'pmon',
            `# gpu pid type sm command\n0 ${process.pid} G - Xorg\n1 ${process.pid} G - Xorg\n`,
          );
        },
        { windowSec },
      );
      expect(toView(SERVER, THRESHOLD, { ...sections, container: [] }).gpus).toMatchObject([
        {
          state: 'shared',
          reason: 'Within the limits, but in use by the desktop only.',
          processes: [{ command: 'Xorg', user: expect.any(String), memory_mib: null }],
        },
        { state: 'unused' },
      ]);
    },
  );

  test.each([0.2, 0])('03: an idle card that first reads 100 %%, observed for %d s', async (windowSec) => {
    const { gpus } = await replay('03', null, { windowSec });
    expect(gpus).toMatchObject([{ state: 'unused', utilization_percent: 0, pattern: 'idle' }]);
  });

  test.each([
    ['04', [[902114, 915530], [902114]], [[81, null], [90]]],
    ['05', [[640217, 640990], []], [[96, null], []]],
  ])('%s: pmon gives peaks by card and process', async (number, pids, peaks) => {
    const view = await probeWith((tools) => {
      tools.show(pids.map((each) => ({ processes: each.map((pid) => ({ pid })) })));
      tools.replay(caseFile(number));
    });
    expect(view.gpus.map(({ processes }) => processes.map((each) => each.peak_sm_percent))).toEqual(peaks);
    expect(view.gpus[0].processes[1].command).toBe(number === '04' ? 'python3' : 'Some Viewer');
  });

  test('06: a card under MIG shows its slices, and is never picked', async () => {
    const view = await replay('06');
    expect(states(view)).toEqual(['unknown', 'unused']);
    expect(view.gpus[0].slices.map(({ profile }) => profile)).toEqual(['3g.40gb', '2g.20gb', '1g.10gb']);
    expect(pick(view)).toBe(1);
    expect(() => pick(view, { server: 'a', gpu: 0, force: true })).toThrow(/MIG/);
  });

  test.each([
    ['07', ['unknown'], /Insufficient Permissions/],
    ['09', ['unknown'], /\[N\/A\] for its utilization/],
    ['11', ['busy', 'shared'], /owner is hidden/],
    ['14', ['unknown', 'unused'], /requires reset/],
    ['17', ['busy', 'busy', 'unused'], /Exclusive_Process/],
    ['19', ['busy', 'unknown'], /19.8 GiB in use, utilization up to 63 %/],
    ['20', ['busy', 'unknown'], /19.8 GiB in use/],
  ])('%s: %j', async (number, expected, reason) => {
    const view = await replay(number);
    expect(states(view)).toEqual(expected);
    expect(view.gpus[0].reason).toMatch(reason);
  });

  test("08: GB10 goes by its processes' memory", async () => {
    expect((await replay('08')).gpus).toMatchObject([
      { state: 'busy', memory_used_mib: 22410, memory_total_mib: 122539, memory_free_mib: 93868 },
    ]);
    expect(states(await replay('08', (tools) => tools.answer('processes', '')))).toEqual(['unused']);
    expect(states(await replay('08', (tools) => tools.answer('processes', '', '', 1)))).toEqual(['unknown']);
  });

  test("10: WSL's folder is searched, and memory that is not told is not 0", async () => {
    const sections = await sectionsOf((tools) => [
      tools.replay(caseFile('10')),
      tools.behave('driver', 'echo "$PATH"'),
    ]);
    expect(sections['nvidia.driver'][0].text).toContain(':/usr/lib/wsl/lib');
    expect(toView(SERVER, THRESHOLD, sections).gpus).toMatchObject([
      { state: 'busy', processes: [{ memory_mib: null }] },
    ]);
  });

  test.each(['stderr', 'stdout'])('12: a lost card, reported on %s', async (stream) => {
    const file = `${scratch()}/case.txt`;
    const text = fs.readFileSync(caseFile('12'), 'utf8');
    fs.writeFileSync(file, stream === 'stdout' ? text.replaceAll('@@ stderr\n', '') : text);
    const view = await probeWith((tools) => tools.replay(file));
    expect(view.gpus).toMatchObject([
      { index: 0, state: 'unused', lost: false },
      { index: 1, state: 'unknown', lost: true },
      { index: 2, state: 'busy' },
    ]);
    expect([pick(view), pick(view, { server: 'a' }), pick(view, { server: 'a', gpu: 0 })]).toEqual([
      null,
      null,
      0,
    ]);
  });

  test.each([
    ['13', /Unable to determine the device handle/],
    ['15', /version mismatch/],
    ['16', /couldn't communicate with the NVIDIA driver/],
  ])('%s: the server is reachable, and its GPUs are unknown', async (number, cause) => {
    expect(await replay(number)).toMatchObject({
      reachable: true,
      gpus: [],
      error: expect.stringMatching(cause),
    });
  });

  test('18: rocm-smi counts in bytes', async () => {
    expect((await replay('18')).gpus).toMatchObject([
      {
        state: 'busy',
        vendor: 'amd',
        name: 'Instinct MI210',
        memory_used_mib: 48833,
        processes: [{ pid: 48112 }],
      },
      { state: 'unused', memory_total_mib: 65520, uuid: '0x281f772f6ed299e4', processes: [] },
    ]);
  });

  test('21: Slurm has five free GPUs, all on g01', async () => {
    const view = await replay('21', null, {
      server: serverSchema.parse({ name: 'a', slurm: { partition: 'gpus' } }),
    });
    expect(view.slurm).toEqual({
      gpus_free: 5,
      gpus_total: 14,
      partitions: [
        { name: 'gpu', nodes: 3, gpus_total: 14, gpus_free: 5, gpu_types: ['a100'], free_on: ['g01'] },
        { name: 'long', nodes: 1, gpus_total: 8, gpus_free: 5, gpu_types: ['a100'], free_on: ['g01'] },
      ],
    });
    expect(view).toMatchObject({ error: null, notes: ['Slurm lists no partition "gpus".'] });
    expect(pick(view)).toBe(null);
  });
});

describe('the thresholds', () => {
  test('a limit that is reached is exceeded', async () => {
    const view = await probeWith((tools) =>
      tools.show([{ memory: 1023, utilization: 9 }, { memory: 1024 }, { utilization: 10 }, { memory: 5 }]),
    );
    expect(states(view)).toEqual(['shared', 'busy', 'busy', 'unused']);
  });

  test('one burst while observing makes a card busy, and a card without samples is unknown', async () => {
    const view = await probeWith((tools) => {
      tools.show([{ memory: 300, name: 'Odd, Inc. GPU' }, {}]);
      tools.answer('samples', '0, 0, 300\n0, 85, 300\n0, 0, 300\n1, 0');
    });
    expect(view.gpus).toMatchObject([
      { state: 'busy', pattern: 'bursty', samples: [0, 0, 85, 0], name: 'Odd, Inc. GPU' },
      { state: 'unknown', pattern: null },
    ]);
  });

  test.each([
    ['fails', ['', '', 1]],
    ['is garbled', ['what is this\n']],
  ])('no card is unused when the list of processes %s', async (_, reply) => {
    const view = await probeWith((tools) => [tools.show([{}]), tools.answer('processes', ...reply)]);
    expect(view.gpus).toMatchObject([{ state: 'shared', processes: null }]);
  });
});

test('amd-smi is sampled over the window, and its warnings are passed over', async () => {
  const view = await replay(
    '19',
    (tools) => {
      tools.answer(
        'amd-list',
        '[{"gpu": 0, "uuid": "c1ff74a1-0000"}]\n',
        '[WARNING] Not in the group "video".\n',
      );
      tools.answer(
        'amd-static',
        'WARNING: old\n{"gpu_data": [{"gpu": 0, "asic": {"market_name": "W7900"}}]}\n',
      );
    },
    { windowSec: 2 },
  );
  expect(view.gpus).toMatchObject([
    { name: 'W7900', uuid: 'c1ff74a1-0000', processes: [{ pid: 61877, memory_mib: 20123 }] },
    { name: null, uuid: 'amd-1', processes: [] },
  ]);
  expect(view.gpus[0].samples.length).toBeGreaterThan(1);
});

test('the set-up line may put Slurm on the PATH, and a probe that it cuts off says so', async () => {
  const [bare, modules] = [scratch(), scratch()];
  for (const program of ['bash', 'uname']) fs.symlinkSync(`/bin/${program}`, `${bare}/${program}`);
  gpuTools(modules).replay(caseFile('21'));
  const probe = (setup) =>
    runProbe(localShell('a', { PATH: bare, USER: 'me' }), { ...SERVER, slurm: {}, setup }, 0);
  expect(toView(SERVER, THRESHOLD, await probe(`PATH="$PATH:${modules}"`)).slurm.gpus_free).toBe(5);
  expect(toView(SERVER, THRESHOLD, await probe('')).error).toMatch(/sinfo failed: .*command not found/);
  await expect(probe('exit')).rejects.toMatchObject({ code: 'probe-cut-off' });
});

test('a server that ends processes at logout, or whose glibc is too old, gets a warning', async () => {
  const sections = await sectionsOf((tools) => tools.show([{}]));
  const notes = (text) => toView(SERVER, THRESHOLD, { ...sections, logind: [{ text, status: 0 }] }).notes;
  expect(notes('b false\n')).toEqual([]);
  expect(notes('b true\n')).toEqual([expect.stringMatching(/KillUserProcesses/)]);
  const withGlibc = (text) => toView(SERVER, THRESHOLD, { ...sections, glibc: [{ text, status: 0 }] }).notes;
  expect(['glibc 2.28', 'glibc 3.1', ''].flatMap(withGlibc)).toEqual([]);
  expect(withGlibc('glibc 2.9')).toEqual([expect.stringMatching(/has glibc 2.9, .* need 2.28/)]);
});

test.each([
  [
    'gpu:p100:2(IDX:1,3),gpu:v100:1(IDX:N/A),mps:200',
    [
      ['p100', 2],
      ['v100', 1],
    ],
  ],
  ['gres/gpu:4', [[null, 4]]],
  ['gres/gpu:1g.10gb=7', [['1g.10gb', 7]]],
  ['gpu:(null):2(IDX:0-1)', [[null, 2]]],
  ['(null)', []],
])('Gres %s', (gres, expected) => {
  expect(parseGres(gres).map(({ type, count }) => [type, count])).toEqual(expected);
});

describe('properties', () => {
  test('output that is cut or garbled anywhere never throws, nor frees a busy card', async () => {
    for (const number of ['01', '06', '08', '12', '18', '19']) {
      const sections = await sectionsOf((tools) => tools.replay(caseFile(number)));
      const busy = toView(SERVER, THRESHOLD, sections).gpus.filter(({ state }) => state === 'busy');
      const damage = [fc.constantFrom(...Object.keys(sections)), fc.nat(), fc.string()];
      fc.assert(
        fc.property(...damage, (name, at, junk) => {
          const { text } = sections[name][0];
          const cut = [{ text: text.slice(0, at % (text.length + 1)) + junk, status: 1 }];
          const { gpus } = toView(SERVER, THRESHOLD, { ...sections, [name]: cut });
          for (const { index } of busy)
            expect(gpus.find((gpu) => gpu.index === index)?.state).not.toBe('unused');
        }),
      );
    }
  });

  test("sections carry any tool's words unchanged", () => {
    const words = fc
      .array(fc.oneof(fc.string(), fc.constantFrom('\n', 'x begin a', 'x exit 0')))
      .map((parts) => parts.join(''));
    fc.assert(
      fc.property(fc.array(words, { minLength: 1 }), (texts) => {
        const output = texts.map((text) => `5eed begin a\n${text}\n5eed exit 3\n`).join('');
        expect(parseSections(output, '5eed').a).toEqual(texts.map((text) => ({ text, status: 3 })));
      }),
    );
  });

  test('pmon goes by its header, whatever the order of the columns', () => {
    const columns = fc.shuffledSubarray(['pid', 'type', 'sm', 'mem', 'jpg'], { minLength: 5 });
    fc.assert(
      fc.property(columns, fc.nat(100), (order, sm) => {
        const cells = { pid: 42, type: 'C', sm, mem: 7, jpg: '-' };
        const text = `# gpu ${order.join(' ')} command\n 3 ${order.map((key) => cells[key]).join('  ')} a b`;
        expect(parsePmon(text)).toEqual([
          { index: 3, pid: 42, smPercent: sm, graphics: false, command: 'a b' },
        ]);
      }),
    );
  });

  test("Slurm's free GPUs are those of the nodes that take jobs, each counted once", () => {
    const node = fc.record({
      total: fc.nat(8),
      used: fc.nat(8),
      state: fc.constantFrom('mixed', 'idle~', 'idle*', 'down'),
    });
    fc.assert(
      fc.property(fc.array(node), (nodes) => {
        const lines = nodes.flatMap(({ total, used, state }, at) =>
          ['p', 'q'].map((name) => `n${at}|${name}|${state}|gpu:${total}(S:0,1)|gpu:${used}(IDX:0,2)`),
        );
        const free = nodes.filter(({ state }) => ['mixed', 'idle~'].includes(state));
        const expected = free.reduce((sum, { total, used }) => sum + Math.max(0, total - used), 0);
        expect(parseSinfo(lines.join('\n')).gpus_free).toBe(expected);
      }),
    );
  });
});
