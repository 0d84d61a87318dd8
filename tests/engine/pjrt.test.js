/** The PJRT binding on OpenXLA's real CPU plugin, and the parts of the programs that only large models reach. */
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { COMPILED } from '../../core/engines/interface/method.ts';
import { openTrainable } from '../../core/engines/interface/model.ts';
import { loadEngine } from '../../core/engines/registry.ts';
import { stepProgram } from '../../core/engines/xla/batch-programs.ts';
import { headLoss } from '../../core/engines/xla/head-loss.ts';
import { stableHloOps } from '../../core/engines/xla/ops.ts';
import { PjrtError } from '../../core/engines/xla/pjrt/api.ts';
import { Client } from '../../core/engines/xla/pjrt/client.ts';
import { compilerFlags, Device } from '../../core/engines/xla/pjrt/device.ts';
import { openClient, openPlugin } from '../../core/engines/xla/pjrt/plugin.ts';
import { loadPrograms } from '../../core/engines/xla/pjrt/runner.ts';
import { writeProgram } from '../../core/engines/xla/program.ts';
import { networkOf } from '../../core/models/registry.ts';
import { adamW } from '../../core/optim/adamw.ts';
import {
  BATCH,
  engineOf,
  largestDifference,
  NOISE,
  ON_PLUGIN,
  OURS,
  randomWeights,
  SHAPE,
  uniform,
  UPDATE,
  using,
} from '../support/engines.js';
import { allocatedBytes } from '../support/malloc.js';
import { isSoak } from '../support/quick.js';
import { scratch, scratchFile, thrownBy } from '../support/scratch.js';
import { CPU_PLUGIN } from '../support/stand-in-card.js';

const config = { ...OURS, nLayer: 1 };
const small = {
  config,
  weights: randomWeights(networkOf(config)),
  shape: { ...SHAPE, dropout: 0, layout: { microBatch: 5, lanes: 1, threads: 1 } },
};
const floats = (length) => Float32Array.from({ length }, () => uniform() - 0.5);

/** A program of its own, whose `run` takes its feeds. */
function programOf(feeds, body) {
  const program = writeProgram('test', { feeds }, (module, _, values) => ({
    results: body(module, stableHloOps(module, COMPILED), values),
  }));
  const device = new Device(CPU_PLUGIN.file, null, COMPILED, {});
  const loaded = loadPrograms(device, { state: [], programs: { step: () => program } });
  return { text: program.text, run: (...arrays) => loaded.run('step', arrays) };
}

describe.skipIf(!CPU_PLUGIN.isThere)('the binding', () => {
  test('names a plugin that is missing, is no library, or is for another device', () => {
    const messageOf = (work) => thrownBy(work).message;
    expect(messageOf(() => openPlugin('/no/such/plugin.so'))).toBe(
      'The XLA plugin /no/such/plugin.so is missing.',
    );
    expect(messageOf(() => openPlugin(scratchFile('plugin.so', 'text')))).toMatch(
      /does not load: .*too short/,
    );
    expect(messageOf(() => openClient(CPU_PLUGIN.file, 'NVIDIA L4', {}))).toMatch(
      /for the CPU, not for the NVIDIA L4/,
    );
  });

  test("passes on the compiler's complaints, also on a flag, and knows the flags that a GPU is given", async () => {
    const client = openClient(CPU_PLUGIN.file, null, {});
    const { text } = writeProgram('test', {}, (module) => ({ results: [module.constant(1, 'f32')] }));
    await expect(client.compile(text.replace('stablehlo.constant', 'stablehlo.nothing'), {})).rejects.toThrow(
      PjrtError,
    );
    await expect(client.compile(text, { xla_no_such_flag: true })).rejects.toThrow(/xla_no_such_flag/);
    expect((await client.compile(text, compilerFlags('cuda', COMPILED))).bytes.length).toBeGreaterThan(0);
    client.close();
  });

  test('words a call that the device refuses, takes no later one, and leaks nothing by it', async () => {
    const program = writeProgram('test', { feeds: [{ type: 'f32', shape: [4] }] }, (_, __, feeds) => ({
      results: feeds,
    }));
    const device = new Device(CPU_PLUGIN.file, null, COMPILED, {});
    const loaded = loadPrograms(device, {
      state: [],
      programs: { step: () => ({ ...program, feeds: [{ type: 'f32', shape: [3] }] }) },
    });
    const failure = {
      code: 'device-failed',
      message: expect.stringMatching(/^The CPU failed while it computed: .*size/),
    };
    await expect(loaded.run('step', [floats(3)])).rejects.toMatchObject(failure);
    await expect(loaded.write({})).rejects.toMatchObject(failure);
    await loaded.dispose();
    expect(device.client.liveBuffers).toBe(0);
  });

  test('keeps programs in every folder, loads them from any, and compiles a damaged one again', async () => {
    const [own, shared] = [scratch(), scratch()];
    async function stepFrom(programFolders) {
      let compiled = 0;
      const engine = await loadEngine(ON_PLUGIN, COMPILED, { programFolders, onCompile: () => compiled++ });
      return { ...(await using(engine, small, (model) => model.step(BATCH, NOISE, UPDATE))), compiled };
    }
    const first = await stepFrom([own, shared]);
    const [name] = fs.readdirSync(shared);
    expect([first.compiled, fs.readdirSync(own)]).toEqual([1, [name]]);

    const other = scratch();
    expect(await stepFrom([other, shared])).toEqual({ ...first, compiled: 0 });
    expect(fs.readdirSync(other)).toEqual([name]);

    fs.appendFileSync(path.join(shared, name), 'x');
    expect(await stepFrom([shared])).toEqual(first);
    expect(await stepFrom([shared])).toEqual({ ...first, compiled: 0 });
  });

  test('updates the state in place, so that a step needs less than a second copy of it', async () => {
    const wide = networkOf({ ...config, nEmbd: 300, nInner: 1200 });
    const spec = { network: wide, optimizer: adamW, shape: small.shape };
    const { text, state } = stepProgram(spec, COMPILED);
    const stateBytes = 4 * state.reduce((total, { size }) => total + size, 0);
    const client = openClient(CPU_PLUGIN.file, null, {});
    const [inPlace, copied] = await Promise.all(
      [text, text.replaceAll(/ \{tf.aliasing_output[^}]*\}/g, '')].map((each) => client.compile(each, {})),
    );
    client.close();
    expect(inPlace.workingBytes).toBeLessThan(stateBytes);
    expect(copied.workingBytes).toBeGreaterThanOrEqual(stateBytes);
  });

  test('reads a snapshot from a copy on the device, while later steps go on', async () => {
    const engine = await loadEngine(ON_PLUGIN, COMPILED);
    const spec = { network: networkOf(config), optimizer: adamW, shape: small.shape };
    const { bytes } = await engine.reserve(spec, { freeBytes: 2 ** 33, microBatch: { least: 5, most: 5 } });
    expect(bytes).toBeGreaterThan(12 * 1000);
    const model = openTrainable(engine, spec);
    await model.load(small.weights);
    const step = () => model.step(BATCH, NOISE, UPDATE);
    await model.snapshot();
    // The embeddings arrive only after the later step, which therefore must not wait for them.
    const { download } = Client.prototype;
    const held = vi.spyOn(Client.prototype, 'download').mockImplementation(async function (buffer, size) {
      if (size === config.vocabSize * config.nEmbd) await later;
      return download.call(this, buffer, size);
    });
    const [first, reading, later] = [step(), model.snapshot(), step()];
    const [, snapshot] = await Promise.all([first, reading, later]);
    expect(held).toHaveBeenCalledWith(expect.anything(), config.vocabSize * config.nEmbd);
    held.mockRestore();
    await model.dispose();
    expect(snapshot).toEqual(
      await using(
        'XLA on PJRT',
        small,
        async (other) => (await other.step(BATCH, NOISE, UPDATE), other.snapshot()),
      ),
    );
    expect(engine.liveTensors()).toBe(0);
  });

  test.runIf(isSoak)("leaks none of the plugin's memory over thousands of steps", async () => {
    await using(await engineOf('XLA on PJRT'), small, async (model) => {
      async function allocatedAfter(steps) {
        for (let step = 0; step < steps; step++) await model.step(BATCH, NOISE, UPDATE);
        return allocatedBytes();
      }
      const settled = await allocatedAfter(1000);
      // It grows by under 3 MB, and by 1.6 kB a step if a step's results are never freed.
      expect((await allocatedAfter(20_000)) - settled).toBeLessThan(6e6);
    });
  });
});

describe.skipIf(!CPU_PLUGIN.isThere)('the programs', () => {
  test("add a token's rows as integers, as closely as floats would at any magnitude, and pass a NaN on", async () => {
    const { run, text } = programOf(
      [
        { type: 'f32', shape: [50, 1] },
        { type: 'i32', shape: [50] },
      ],
      (_, ops, [rows, ids]) => [ops.scatterAdd(rows, ids, 3)],
    );
    expect(text).toMatch(/scatter_dimension_numbers.*-> \(tensor<3x1xi64>\)/);
    const ids = Int32Array.from({ length: 50 }, (_, i) => i % 3);
    await fc.assert(
      fc.asyncProperty(fc.integer({ min: -20, max: 30 }), async (exponent) => {
        const rows = floats(50).map((value, i) => value * 10 ** (exponent - (i % 5)));
        const [sums] = await run(rows, ids);
        const exact = [0, 1, 2].map((id) =>
          rows.reduce((sum, value, i) => sum + (ids[i] === id ? value : 0), 0),
        );
        expect(largestDifference(exact, sums) / 10 ** exponent).toBeLessThan(1e-6);
      }),
      { numRuns: 40 },
    );
    expect((await run(new Float32Array(50), ids))[0]).toEqual(new Float32Array(3));
    for (const broken of [NaN, Infinity])
      expect((await run(floats(50).fill(broken, 7, 8), ids))[0].every(Number.isFinite)).toBe(false);
  });

  test('give the same loss and gradients when the logits are made in parts', async () => {
    const feeds = [
      { type: 'f32', shape: [10, 4] },
      { type: 'f32', shape: [70, 4] },
      { type: 'i32', shape: [10] },
    ];
    const given = [floats(40), floats(280), Int32Array.from({ length: 10 }, (_, i) => 69 - 7 * i)];
    const [whole, inParts] = await Promise.all(
      [undefined, 4 * 128].map((mostLogits) =>
        programOf(feeds, (module, ops, inputs) => {
          const { value, backward } = headLoss(module, ops, 'fp32', mostLogits)(...inputs, 0.1);
          return [value, ...backward()];
        }).run(...given),
      ),
    );
    expect(inParts.map(({ length }) => length)).toEqual([10, 40, 280]);
    whole.forEach((expected, i) => expect(largestDifference(inParts[i], expected)).toBeLessThan(1e-6));
  });
});
