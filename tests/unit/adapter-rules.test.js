import { expect, test } from 'vitest';
import { usableAdapters } from '../../core/engines/choose-adapter.ts';
import { chooseLayout, estimateMemory, hardwareFor } from '../../core/engines/choose-layout.ts';
import { engineChoiceSchema } from '../../core/engines/interface/choice.ts';
import { describeMethod } from '../../core/engines/interface/method.ts';
import { ENGINES } from '../../core/engines/registry.ts';
import { unsupportedReason } from '../../core/engines/runtime/runtime.ts';
import { dawnFault } from '../../core/engines/webgpu/adapter.ts';
import { freshConfig, networkOf } from '../../core/models/registry.ts';
import { unlistedAdapters, withoutMissingTool } from '../../core/servers/probe/adapters.ts';
import { glibcObstacle } from '../../core/system/glibc.ts';
import { gpuNeedsOf, serverEngine } from '../../core/train/on-server.ts';
import { withDefaults } from '../../core/train/settings/settings.ts';

const adapter = (name, vendor, software = false) => ({
  name,
  vendor,
  software,
  driver: '1',
  f16: true,
  subgroups: true,
});
const [RTX, RADEON, IRIS] = [adapter('RTX', 'nvidia'), adapter('Radeon', 'amd'), adapter('Iris', 'intel')];
const PIPE = adapter('llvmpipe', 'mesa', true);
const [AUTO, NAMED] = [
  { engine: 'auto', device: 'auto' },
  { engine: 'webgpu', device: 'auto' },
];

// prettier-ignore
test.each([
  [[RADEON, IRIS, PIPE], AUTO, {}, 'Radeon'],
  [[PIPE, IRIS], NAMED, {}, 'Iris'],
  [[PIPE], NAMED, {}, 'llvmpipe'],
  [[PIPE], AUTO, {}, /only a software adapter, llvmpipe/],
  [[PIPE], { ...NAMED, device: 'gpu' }, {}, /only a software adapter/],
  [[RADEON, PIPE], { ...NAMED, device: 'cpu' }, {}, 'llvmpipe'],
  [[RADEON], { ...NAMED, device: 'cpu' }, {}, /needs a software adapter/],
  [[], NAMED, {}, /no adapter/],
  [[RTX, IRIS], AUTO, { CUDA_VISIBLE_DEVICES: '' }, /CUDA_VISIBLE_DEVICES="" hides the RTX/],
  [[IRIS], AUTO, { CUDA_VISIBLE_DEVICES: '-1' }, /hides the Iris/],
  [[RTX, IRIS], NAMED, { CUDA_VISIBLE_DEVICES: '-1' }, 'Iris'],
  [[RTX], NAMED, { CUDA_VISIBLE_DEVICES: '-1,0' }, /hides the RTX/],
  [[RTX], AUTO, { CUDA_VISIBLE_DEVICES: '1' }, /hides the RTX/],
  [[RTX], AUTO, { CUDA_VISIBLE_DEVICES: 'GPU-aa' }, 'RTX'],
  [[RTX, RTX], AUTO, { CUDA_VISIBLE_DEVICES: '1' }, /cannot tell which/],
  [[RTX, RTX], AUTO, { CUDA_VISIBLE_DEVICES: '1, 0' }, 'RTX'],
  [[RADEON, { ...RADEON, name: '780M' }], AUTO, { HIP_VISIBLE_DEVICES: '0' }, /cannot tell which/],
  [[RADEON, { ...RADEON, name: '780M' }], AUTO, { HIP_VISIBLE_DEVICES: '1', ANNEAL_ADAPTER: '780' }, '780M'],
  [[RTX, RTX], AUTO, { CUDA_VISIBLE_DEVICES: '1', ANNEAL_ADAPTER: 'rtx' }, /cannot tell which/],
  [[RADEON], NAMED, { ROCR_VISIBLE_DEVICES: '' }, /ROCR_VISIBLE_DEVICES/],
  [[RTX], NAMED, { SLURM_JOB_ID: '7' }, /Slurm job has no GPU/],
  [[RTX], AUTO, { SLURM_JOB_ID: '7', SLURM_JOB_GPUS: '0', CUDA_VISIBLE_DEVICES: '0' }, 'RTX'],
  [[RADEON, IRIS], AUTO, { ANNEAL_ADAPTER: 'iris' }, 'Iris'],
  [[RADEON, PIPE], AUTO, { ANNEAL_ADAPTER: 'pipe' }, /only a software adapter/],
  [[RADEON], AUTO, { ANNEAL_ADAPTER: 'arc' }, /no adapter's name has ANNEAL_ADAPTER="arc"/],
  [[RADEON], NAMED, { ANNEAL_ADAPTER: 'none' }, /turns WebGPU off/],
].map(([adapters, ...rest]) => [adapters.map(({ name }) => name), ...rest, adapters]))(
  'of %j, %j with %j gets %s',
  (_, request, variables, expected, adapters) => {
    const { usable, lack } = usableAdapters({ adapters, fault: null }, request, variables);
    if (typeof expected === 'string') expect([usable[0].name, lack]).toEqual([expected, null]);
    else expect([usable, lack.reason]).toEqual([[], expect.stringMatching(expected)]);
  },
);

test.each([
  [{}, { f16: true, subgroups: true }, [' in f16 with subgroups', ' in f16', ' with subgroups', '']],
  [{ precision: 'fp32' }, { f16: true, subgroups: true }, [' with subgroups', '']],
  [{ precision: 'bf16' }, { f16: true, subgroups: false }, [' in f16', '']],
  [{}, { f16: false, subgroups: false }, ['']],
])('WebGPU with %j on an adapter with %j tries %j', (settings, features, expected) => {
  const methods = ENGINES.webgpu.methods(withDefaults(settings), null, { capability: null, ...features });
  expect(methods.map(describeMethod)).toEqual(expected.map((each) => `WebGPU${each}`));
});

test('WebGPU names the settings that it ignores', () => {
  const idle = (settings) => ENGINES.webgpu.idleSettings(withDefaults(settings), 'gpu');
  expect(idle({ precision: 'fp32', xla: 'off' })).toEqual([]);
  expect(idle({ precision: 'bf16', xla: 'on', deterministic: 'off' })).toHaveLength(3);
});

test.each(['gpu', 'cpu'])(
  "on a %s, WebGPU's estimate has one micro-batch at a time, of about 2 GiB",
  (device) => {
    const config = freshConfig({
      vocabSize: 50_257,
      blockSize: 1024,
      nLayer: 12,
      nHead: 12,
      nKvHead: 0,
      nEmbd: 768,
    });
    const workload = { network: networkOf(config), sequences: 64, length: 1024 };
    const hardware = hardwareFor('webgpu', device, 8, 256e9);
    const layout = chooseLayout(workload, hardware);
    const [none, planned] = [0, layout.microBatch].map((microBatch) =>
      estimateMemory(workload, { ...layout, microBatch }, hardware),
    );
    expect(layout.lanes).toBe(1);
    expect((planned - none) / 2 ** 31).toSatisfy((share) => share > 0.5 && share <= 1);
  },
);

test('a stored choice has an adapter just if it is of WebGPU', () => {
  const choice = { name: 'webgpu', runtime: null, gpu: null, adapter: PIPE };
  expect(engineChoiceSchema.parse(choice)).toEqual(choice);
  expect(engineChoiceSchema.safeParse({ ...choice, adapter: undefined }).success).toBe(false);
});

test('a server gets XLA from auto, and refuses WebGPU', () => {
  expect(serverEngine(AUTO)).toMatchObject({ name: 'xla', gpu: { uuid: '' } });
  expect(() => gpuNeedsOf(NAMED)).toThrow('only on this machine');
});

test.each([
  ['cpu', 'linux', 'x64', '2.28', null],
  ['cuda', 'linux', 'arm64', '2.35', null],
  ['cpu', 'linux', 'x64', '2.27', /has glibc 2.27/],
  ['cuda', 'linux', 'x64', '2.17', /has glibc 2.17/],
  ['cpu', 'linux', 'arm64', '2.35', /TensorFlow for Linux on arm64/],
  ['tensorflow-cuda', 'linux', 'arm64', '2.35', /TensorFlow for Linux on arm64/],
  ['cpu', 'darwin', 'arm64', null, /TensorFlow for macOS/],
  ['cpu', 'win32', 'x64', null, /TensorFlow for Windows/],
  ['cuda', 'win32', 'x64', null, /only for Linux/],
])('the runtime %s on %s, %s, glibc %s: %s', (variant, platform, arch, glibc, expected) => {
  const reason = unsupportedReason(variant, platform, arch, () => glibcObstacle(glibc));
  expect(reason).toEqual(expected && expect.stringMatching(expected));
});

// prettier-ignore
test.each([
  ['linux', 'ERR_DLOPEN_FAILED', "/lib64/libc.so.6: version `GLIBC_2.34' not found (required by /opt/an app/dawn.node)", "(libc.so.6: version `GLIBC_2.34' not found (required by dawn.node))", 'glibc 2.34'],
  ['win32', 'ERR_DLOPEN_FAILED', 'The specified module could not be found.\r\n\\\\?\\C:\\Anneal\\dawn.node', '(The specified module could not be found)', 'Visual C++'],
  ['darwin', 'ERR_DLOPEN_FAILED', 'dlopen(/Applications/Anneal.app/dawn.node, 0x0001): Symbol not found: _x', '(dlopen(dawn.node, 0x0001): Symbol not found: _x)', 'macOS 26'],
  ['freebsd', 'MODULE_NOT_FOUND', "Cannot find module '/a/dist/freebsd-x64/dawn.node'", 'no build for freebsd on x64', ''],
])('on %s, a Dawn that does not load says why', (platform, code, message, reason, remedy) => {
  expect(dawnFault(Object.assign(new Error(message), { code }), platform, 'x64')).toEqual({
    reason: expect.stringContaining(reason),
    remedy: expect.stringContaining(remedy),
  });
});

test('the board shows a card once, and takes a missing tool for no fault where WebGPU has a GPU', () => {
  const listing = (...vendors) => [{ gpus: vendors.map((vendor) => ({ vendor })) }];
  expect(unlistedAdapters([RTX, IRIS], listing('nvidia'))).toEqual([IRIS]);
  expect(unlistedAdapters([PIPE], listing('nvidia'))).toEqual([]);
  expect(unlistedAdapters([RTX], [])).toEqual([RTX]);
  const windows = { reachable: false, error: 'bash could not be started', error_code: 'no-program' };
  expect(withoutMissingTool(windows, [RADEON])).toMatchObject({ reachable: true, error: null });
  expect(withoutMissingTool(windows, [PIPE])).toBe(windows);
  expect(withoutMissingTool({ error_code: 'tool-failed' }, [RTX]).error_code).toBe('tool-failed');
});

test('a better GPU that is hidden gets a note, unless the variable plainly asks for the CPU', () => {
  const noteWith = (CUDA_VISIBLE_DEVICES) =>
    usableAdapters({ adapters: [RTX, RTX, IRIS], fault: null }, AUTO, { CUDA_VISIBLE_DEVICES }).note;
  expect(noteWith('0')).toMatch(/^The RTX is not used: CUDA_VISIBLE_DEVICES="0"/);
  expect([noteWith(''), noteWith(undefined)]).toEqual([undefined, undefined]);
});
