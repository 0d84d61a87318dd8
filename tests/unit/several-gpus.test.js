/** The choice of several GPUs, what is asked of Slurm for them, and the words for them. */
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { describeLocation, gpusOf } from '../../core/jobs/store/job-state.ts';
import { allowedGpus } from '../../core/launch/placement/choose.ts';
import { largeEnough } from '../../core/launch/placement/size.ts';
import { launchCommand } from '../../core/launch/placement/submit.ts';
import { describeGpuWait, readStarted } from '../../core/launch/spec/allocation.ts';
import { shellArguments } from '../../core/launch/spec/typed-line.ts';
import { allocationFlags, lacksSrun, onEveryNode } from '../../core/launch/transfer/slurm-allocation.ts';
import { freeGpus, freeGpuSets, selectGpu } from '../../core/servers/pick.ts';
import { scratchFile, thrownBy } from '../support/scratch.js';

const STATES = { u: 'unused', s: 'shared', b: 'busy' };

/** Each card is the letter of its state, and then its model. */
function view(name, cards, more = {}) {
  const gpus = (cards.match(/\S+/g) ?? []).map(([state, model = 'A'], index) => {
    return { index, state: STATES[state], name: model, reason: 'So it is.', vendor: 'nvidia' };
  });
  return { name, reachable: true, data_ready: true, priority: 1, error: null, gpus, ...more };
}

const setsOf = (views, count) =>
  freeGpuSets(views, {}, { count }).map(
    ({ server, gpus }) => `${server.name} ${gpus.map(({ index }) => index)}`,
  );

describe('the pick', () => {
  test.each([
    ['one model', ['uB u b u'], ['a 1,3']],
    ['unused before shared', ['s u uB uB'], ['a 2,3', 'a 0,1']],
    ['shared before mixed', ['uB s u'], ['a 1,2']],
    ['the same among servers', ['u uB', 's u', 'u u u'], ['c 0,1', 'b 0,1', 'a 0,1']],
    ['never across servers', ['u b', 'b u'], []],
  ])('of two: %s', (_, servers, sets) => {
    expect(
      setsOf(
        servers.map((cards, at) => view('abc'[at], cards)),
        2,
      ),
    ).toEqual(sets);
  });

  test('has as many sets as fit, which share no card, and those of one card are the free GPUs in order', () => {
    const cards = fc.array(fc.constantFrom('u', 's', 'b', 'uB', 'sB'), { maxLength: 8 });
    const lab = fc.array(fc.tuple(cards, fc.integer({ min: 1, max: 2 })), { maxLength: 3 });
    const property = fc.property(lab, fc.integer({ min: 2, max: 4 }), (servers, count) => {
      const views = servers.map(([each, priority], at) => view('abc'[at], each.join(' '), { priority }));
      expect(setsOf(views, 1)).toEqual(
        freeGpus(views, {}, {}).map(({ server, gpu }) => `${server.name} ${gpu.index}`),
      );
      const sets = freeGpuSets(views, {}, { count });
      for (const server of views) {
        const taken = new Set(sets.flatMap((set) => (set.server === server ? set.gpus : [])));
        const free = server.gpus.filter(({ state }) => state !== 'busy');
        expect(free.filter((gpu) => taken.has(gpu))).toHaveLength(free.length - (free.length % count));
      }
      expect(sets.filter(({ gpus }) => new Set(gpus).size !== count)).toEqual([]);
    });
    fc.assert(property);
  });

  test('says how many are free on each server', () => {
    expect(selectGpu([view('a', 'u b b'), view('b', 'b b')], {}, { count: 2 })).toEqual({
      pick: null,
      reason: 'No server has 2 free GPUs: a has 1 of 3 free, b has 0 of 2 free.',
    });
  });

  test('checks every named card, and gives the server only those', () => {
    const server = view('a', 'u b u');
    const named = (...indices) =>
      selectGpu([server], { server: 'a', gpu: indices[0] }, { count: 2, indices });
    expect(named(0, 2).pick.gpu).toBe(0);
    expect(thrownBy(() => named(0, 1)).message).toMatch(/^GPU 1 of a is busy/);
    expect(thrownBy(() => named(1, 7)).message).toBe('a has no GPU 7.');
    for (const force of [false, true]) {
      const allowed = allowedGpus({ gpu: 0, force, needs: { count: 2, indices: [0, 2] } }, server);
      expect(allowed.map(({ index }) => index)).toEqual([0, 2]);
    }
  });
});

describe('a server that is too small', () => {
  const partitions = [
    { name: 'small', nodes: 1, gpus_total: 2 },
    { name: 'large', nodes: 2, gpus_total: 8 },
  ];
  const SERVERS = {
    a: [view('a', 'b b b'), { name: 'a' }],
    b: [view('b', 'u'), { name: 'b' }],
    c: [view('c', '', { slurm: { partitions } }), { name: 'c', slurm: {} }],
    d: [view('d', '', { slurm: { partitions } }), { name: 'd', slurm: { partition: 'small' } }],
  };
  const left = (names, count, nodes) =>
    [...largeEnough(new Map([...names].map((name) => SERVERS[name])), { count }, nodes).values()]
      .map(({ name }) => name)
      .join('');

  test('is passed over', () => {
    expect([left('abcd', 1), left('abcd', 2), left('abcd', 3), left('abcd', 1, 2)]).toEqual([
      'abcd',
      'acd',
      'ac',
      'c',
    ]);
  });

  test.each([
    ['ab', 4, 1, 'No server has 4 GPUs: a has 3, b has 1.'],
    ['a', 1, 2, 'A job on 2 nodes needs Slurm: a has no Slurm.'],
    ['c', 8, 2, 'No server has 2 nodes with 8 GPUs each: c has 8 GPUs on 2 nodes in its partition large.'],
  ])('is refused: %s, %i GPUs on %i nodes', (names, count, nodes, message) => {
    expect(thrownBy(() => left(names, count, nodes))).toMatchObject({ message, refused: true });
  });
});

test.each([
  [{ gpus: 0 }, /from 1 to 64/],
  [{ gpus: 65 }, /from 1 to 64/],
  [{ nodes: 1.5 }, /from 1 to 1024/],
  [{ gpus: 2, cpu: true }, /takes no GPU/],
  [{ gpus: 2, indices: [1] }, /names 1 GPU, and .* asks for 2/],
  [{ gpus: 3, indices: [0, 1] }, /names 2 GPUs, and .* asks for 3/],
  [{ indices: [1, 1] }, /GPU 1 twice/],
  [{ logs: ' ' }, /is empty/],
  [{ nodes: 2, argv: shellArguments('cd x && torchrun a.py') }, /only the first of 2 nodes/],
])('a launch with %j is refused before any server is reached', async (more, message) => {
  const servers = scratchFile('servers.json', '{"servers": [{"name": "a", "local": true}]}');
  const request = { name: 'job', argv: ['true'], where: { servers, server: 'a' }, ...more };
  await expect(launchCommand(request, {})).rejects.toThrow(message);
});

describe('Slurm', () => {
  const flagsOf = (line, count, nodes, slurm = {}) =>
    allocationFlags(
      { needs: count ? { count } : null, nodes, payload: { argv: shellArguments(line) } },
      slurm,
    ).join(' ');

  test.each([
    [
      'srun python a.py',
      1,
      1,
      { cpus: 4, options: ['--gres=gpu:2'] },
      '--cpus-per-task=4 --gres=gpu:1 --gres=gpu:2',
    ],
    ['python a.py', 2, 1, {}, '--nodes=1 --mincpus=2 --gres=gpu:2'],
    ['srun torchrun a.py', 4, 2, { cpus: 3 }, '--nodes=2 --cpus-per-task=12 --gres=gpu:4'],
    ['srun python -m torch.distributed.run a.py', 4, 2, {}, '--nodes=2 --mincpus=4 --gres=gpu:4'],
    ['srun true; python a.py', 4, 2, {}, '--nodes=2 --mincpus=4 --gres=gpu:4'],
    [
      'cd x && srun -u env/bin/python3 a.py --strategy deepspeed',
      4,
      2,
      { cpus: 3 },
      '--nodes=2 --ntasks-per-node=4 --cpus-per-task=3 --gres=gpu:4',
    ],
    ['srun a', 0, 3, {}, '--nodes=3 --mincpus=1'],
    [
      'a',
      2,
      1,
      { options: ['--gres=tmp:9G,gpu:a100:1', '-N1', '--qos=x'] },
      '--nodes=1 --mincpus=2 --gres=gpu:a100:2,tmp:9G --qos=x',
    ],
    ['a', 2, 1, { options: ['--gpus=h100:1', '--ntasks=1'] }, '--nodes=1 --mincpus=2 --gres=gpu:h100:2'],
    ['a', 2, 1, { options: ['-G 1'] }, '--nodes=1 --mincpus=2 --gres=gpu:2'],
  ])('is asked for `%s` with %i GPUs on %i nodes and %j', (line, count, nodes, slurm, flags) => {
    expect(flagsOf(line, count, nodes, slurm)).toBe(flags);
  });

  test('starts torchrun on every node, unless a shell runs it', () => {
    for (const argv of [['/my env/torchrun', 'a.py'], 'python3 -u -m torch.distributed.run a.py'.split(' ')])
      expect([onEveryNode(argv, 2), onEveryNode(argv, 1), lacksSrun(argv)]).toEqual([
        ['srun', ...argv],
        argv,
        false,
      ]);
    for (const argv of [
      ['srun', 'torchrun', 'a.py'],
      shellArguments('cd x && srun torchrun a.py'),
      ['sh', 'torchrun.sh'],
    ])
      expect([onEveryNode(argv, 2), lacksSrun(argv)]).toEqual([argv, false]);
  });
});

test("a job's location names all of its cards, also from the records of released versions", () => {
  const located = (line) => describeLocation({ server: 'a', ...readStarted(line) });
  expect(['0,2\tL4', '1\tL4', '-\tnode[1-2]'].map(located)).toEqual([
    'a, GPUs 0,2 (L4)',
    'a, GPU 1 (L4)',
    'a (node[1-2])',
  ]);
  expect([gpusOf({ gpu: 0 }), gpusOf({ gpu: null }), gpusOf(null)]).toEqual([[0], [], []]);
  expect(['gpu', 'gpu 3', 'cpu'].map((note) => describeGpuWait(note, 'a'))).toEqual([
    'Waiting for a free GPU on a',
    'Waiting for 3 free GPUs on a',
    null,
  ]);
});
