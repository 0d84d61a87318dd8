/** The WebGPU engine's kernels and compiler by themselves, against plain loops. */
import fc from 'fast-check';
import { afterEach, describe, expect, test } from 'vitest';
import { SHADERS } from '../../core/engines/interface/method.ts';
import { Allocation } from '../../core/engines/webgpu/allocation.ts';
import { Graph, ownPlace } from '../../core/engines/webgpu/compiler/graph.ts';
import { inSubmissions, planDispatches } from '../../core/engines/webgpu/compiler/plan.ts';
import { shaderOps } from '../../core/engines/webgpu/ops.ts';
import { sizeOf } from '../../core/nn/network.ts';
import { openCheckedDevice } from '../support/checked-device.js';
import { largestDifference, uniform } from '../support/engines.js';
import { repeats } from '../support/quick.js';
import { SOFTWARE_ADAPTER } from '../support/software-adapter.js';

const random = (shape) => ({
  shape,
  values: Float32Array.from({ length: sizeOf(shape) }, () => uniform() - 0.5),
});

/** Runs what `trace` makes of the inputs. It gives the results, and each input as it is afterwards. */
async function compute({ device, target }, inputs, trace) {
  const graph = new Graph();
  const places = inputs.map(({ values }) => ownPlace(values.length));
  const tensors = inputs.map(({ shape }, index) => graph.input(places[index], shape));
  const results = [trace(shaderOps(graph, target), tensors, { graph, places })].flat().map((value) => {
    const place = ownPlace(value.node.size);
    graph.assign(place, value);
    return place;
  });
  const dispatches = planDispatches(graph, [], target);
  const allocation = new Allocation(device);
  const values = await device.checked(() => {
    inputs.forEach((input, index) => allocation.write(places[index], input.values));
    const read = [...results, ...places].map((place) => allocation.rangeOf(place));
    return device.submit({ dispatches: allocation.bind(dispatches), read });
  });
  await allocation.free();
  return { results: values.slice(0, results.length), after: values.slice(results.length), dispatches };
}

describe.runIf(SOFTWARE_ADAPTER.isThere)('on a software adapter', async () => {
  if (!SOFTWARE_ADAPTER.isThere) return;
  const opened = await openCheckedDevice({ ...SHADERS, subgroups: true });
  const withoutSubgroups = { ...opened, target: { ...opened.target, subgroupSize: 1 } };
  afterEach(async () => expect(await opened.hasStrayed()).toBe(false));

  test('the checks notice an index past the end', async () => {
    const own = await openCheckedDevice(SHADERS);
    await compute(own, [random([5])], (_, [x], { graph }) => graph.view(x, [5], (i) => `${i} + 1`));
    expect(await own.hasStrayed()).toBe(true);
  });

  test.each([
    ['small tiles', [2, 33, 17, 19], undefined],
    ['square tiles', [1, 67, 70, 21], 'b'],
    ['tall tiles', [65, 129, 65, 3], 'a'],
    ['a long sum, in parts', [2, 35, 9, 1100], 'a'],
    ['few rows', [3, 2, 70, 45], undefined],
    ['few rows, of a transposed operand', [3, 3, 70, 45], 'b'],
  ])('a product with %s', async (_, [batches, rows, columns, depth], transposed) => {
    const a = random([1, batches, ...(transposed === 'a' ? [depth, rows] : [rows, depth])]);
    const b = random([1, batches, ...(transposed === 'b' ? [columns, depth] : [depth, columns])]);
    const expected = Float64Array.from({ length: batches * rows * columns }, (_value, i) => {
      const [batch, row, column] = [
        Math.floor(i / (rows * columns)),
        Math.floor(i / columns) % rows,
        i % columns,
      ];
      let total = 0;
      for (let k = 0; k < depth; k++)
        total +=
          a.values[batch * rows * depth + (transposed === 'a' ? k * rows + row : row * depth + k)] *
          b.values[
            batch * columns * depth + (transposed === 'b' ? column * depth + k : k * columns + column)
          ];
      return total;
    });
    const { results } = await compute(opened, [a, b], (ops, [x, y]) => ops.batchMatMul(x, y, transposed));
    expect(largestDifference(expected, results[0])).toBeLessThan(2e-5);
  });

  test('a product in f16 is exact for small whole numbers, over several slices', async () => {
    const [a, b] = [random([9, 50]), random([50, 7])].map(({ shape, values }) => ({
      shape,
      values: values.map((x) => Math.round(8 * x)),
    }));
    const multiplied = (isHalf) =>
      compute({ ...opened, target: { ...opened.target, isHalf } }, [a, b], (ops, [x, y]) => ops.matMul(x, y));
    const [half, full] = [await multiplied(true), await multiplied(false)];
    expect(half.dispatches[0].code).toContain('enable f16');
    expect(largestDifference(half.results[0], full.results[0])).toBe(0);
  });

  test('sums along either axis, of any size, with and without subgroups', async () => {
    const sizes = fc.oneof(
      fc.tuple(fc.integer({ min: 1, max: 90 }), fc.integer({ min: 1, max: 300 })),
      fc.tuple(fc.integer({ min: 2000, max: 20_000 }), fc.integer({ min: 1, max: 3 })),
    );
    const property = fc.asyncProperty(sizes, fc.boolean(), async ([rows, columns], shuffles) => {
      const x = random([rows, columns]);
      const expected = new Float64Array(columns);
      x.values.forEach((value, i) => (expected[i % columns] += value));
      const { results } = await compute(shuffles ? opened : withoutSubgroups, [x], (ops, [input]) => [
        ops.sumRows(input),
        ops.sumLast(ops.transpose(input, [1, 0])),
      ]);
      for (const sums of results) expect(largestDifference(expected, sums)).toBeLessThan(1e-4);
    });
    await fc.assert(property, { numRuns: repeats(6, 100) });
  });

  test('sines and cosines stay exact at the angles of a long context', async () => {
    const angles = random([4000]).values.map((value, i) => value * 2 ** (i % 17));
    const { results } = await compute(opened, [{ shape: [4000], values: angles }], (ops, [x]) => [
      ops.sin(x),
      ops.cos(x),
    ]);
    expect(largestDifference(angles.map(Math.sin), results[0])).toBeLessThan(1e-6);
    expect(largestDifference(angles.map(Math.cos), results[1])).toBeLessThan(1e-6);
  });

  test.each([
    ['more workgroups than a dispatch may have', 70_000, 0, 1],
    ['more work than the watchdog allows', 1000, 2e11, 5],
  ])('a kernel with %s is divided', async (_, groups, operations, submissions) => {
    const kernel = {
      name: 'count',
      writes: { y: [groups] },
      groups,
      threads: 1,
      operations,
      code: 'set_y(group, f32(group));',
    };
    const { results, dispatches } = await compute(
      opened,
      [],
      (_ops, _inputs, { graph }) => graph.kernel(kernel).y,
    );
    expect(results[0].every((value, i) => value === i)).toBe(true);
    expect(inSubmissions(dispatches)).toHaveLength(submissions);
  });

  test('any program gives what its operations give one by one, also where it overwrites its inputs', async () => {
    const SIDE = 6;
    const each = (element) =>
      Float64Array.from({ length: SIDE * SIDE }, (_, i) => element(Math.floor(i / SIDE), i % SIDE, i));
    const over = (term) =>
      Array.from({ length: SIDE }, (_, k) => term(k)).reduce((sum, value) => sum + value);
    const OPERATIONS = [
      [(ops, a, b) => ops.add(a, b), (a, b) => each((_row, _column, i) => a[i] + b[i])],
      [
        (ops, a, b) => ops.mul(a, ops.sigmoid(b)),
        (a, b) => each((_row, _column, i) => a[i] / (1 + Math.exp(-b[i]))),
      ],
      [(ops, a) => ops.transpose(a, [1, 0]), (a) => each((row, column) => a[column * SIDE + row])],
      [
        (ops, a) => ops.concat(ops.split(a, 2, 1).toReversed(), 1),
        (a) => each((row, column) => a[row * SIDE + ((column + 3) % SIDE)]),
      ],
      [
        (ops, a, b) => ops.sub(a, ops.meanLast(b)),
        (a, b) => each((row, _column, i) => a[i] - over((k) => b[row * SIDE + k]) / SIDE),
      ],
      [
        (ops, a, b) => ops.matMul(a, b),
        (a, b) => each((row, column) => over((k) => a[row * SIDE + k] * b[k * SIDE + column])),
      ],
    ];
    const inputs = Array.from({ length: 7 }, () => random([SIDE, SIDE]));
    const steps = fc.array(fc.tuple(fc.constantFrom(...OPERATIONS), fc.nat(), fc.nat()), {
      minLength: 4,
      maxLength: 25,
      size: 'max',
    });
    const picks = fc.array(fc.nat(), { minLength: inputs.length, maxLength: inputs.length });
    const property = fc.asyncProperty(steps, picks, async (program, assigned) => {
      const run = (start, apply) => {
        const values = [...start];
        for (const [operation, a, b] of program)
          values.push(apply(operation, values.at(-1 - (a % 4)), values[b % values.length]));
        return assigned.map((index) => values[index % values.length]);
      };
      const expected = run(
        inputs.map(({ values }) => values),
        ([, plain], a, b) => plain(a, b),
      );
      const { after } = await compute(opened, inputs, (ops, tensors, { graph, places }) => {
        run(tensors, ([traced], a, b) => traced(ops, a, b)).forEach((value, index) =>
          graph.assign(places[index], value),
        );
        return [];
      });
      for (const [index, values] of expected.entries())
        expect(largestDifference(values, after[index]) / Math.max(1, ...values.map(Math.abs))).toBeLessThan(
          1e-4,
        );
    });
    await fc.assert(property, { numRuns: repeats(10, 400) });
  });
});
