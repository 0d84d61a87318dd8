/** A model on a WebGPU device: each of its calls feeds and submits some of its programs. */
import { byName } from '../../nn/network.ts';
import { IGNORED, joined, type Batch, type DropoutSeed, type EngineModel } from '../interface/engine.ts';
import { cacheTensors, fixedCacheSequence } from '../interface/fixed-cache.ts';
import type { MicroBatch } from '../interface/layout.ts';
import { Allocation } from './allocation.ts';
import type { Place } from './compiler/graph.ts';
import type { Device } from './device.ts';
import type { Program, Programs } from './programs.ts';
import { download, upload } from './transfers.ts';

export function openModel(device: Device, programs: Programs): EngineModel {
  const {
    spec: { network, shape },
    places,
    microBatches,
    lossSum,
  } = programs;
  const allocation = new Allocation(device);
  const tokenCount = shape.sequences * shape.length;
  const gradientPlaces = network.parameters.map(({ name }) => places.gradients[name]);

  let turn: Promise<unknown> = Promise.resolve();
  /** For work that makes all its calls at once, so that the next need not wait for it. */
  const inTurn = <Result>(work: () => Promise<Result>) => turn.then(() => device.checked(work));
  /** For work in several parts, between which no other may come. */
  function alone<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = turn.then(work);
    turn = result.catch(() => {});
    return result;
  }

  const feed = ({ feeds }: Program, values: (Int32Array | Float32Array)[]) =>
    feeds.forEach((place, index) => allocation.write(place, values[index]));
  const submit = (run: Program[], read: Place[], cleared: Place[] = []) =>
    device.submit({
      cleared: [...new Set(cleared.map(({ buffer }) => allocation.bufferOf(buffer)))],
      dispatches: run.flatMap(({ dispatches }) => allocation.bind(dispatches)),
      read: read.map((place) => allocation.rangeOf(place)),
    });
  /** Shaders do not check their indices. */
  function known(ids: Int32Array, least = 0): Int32Array {
    const stray = ids.find((id) => id < least || id >= network.config.vocabSize);
    if (stray !== undefined) throw new RangeError(`The token ${stray} is outside the vocabulary.`);
    return ids;
  }
  function partOf({ tokens, targets }: Batch, { first, sequences }: MicroBatch): Int32Array[] {
    const range = [first, first + sequences].map((sequence) => sequence * shape.length);
    return [known(tokens.subarray(...range)), known(targets.subarray(...range), IGNORED)];
  }

  /** Sums the batch's gradients, and runs `last` with the last micro-batch. It gives the mean loss, and their results. */
  async function accumulate(batch: Batch, { seed, step }: DropoutSeed, last: Program[]): Promise<number[]> {
    const submitted = microBatches.map((part, index) => {
      const program = programs.accumulation(part.sequences);
      feed(program, [...partOf(batch, part), Int32Array.of(seed, step, part.first)]);
      const cleared = index === 0 ? [lossSum, ...gradientPlaces] : [];
      if (index < microBatches.length - 1) return submit([program], [], cleared);
      return submit([program, ...last], [lossSum, ...last.map(({ result }) => result)], cleared);
    });
    const [loss, ...others] = (await Promise.all(submitted)).flat().map(([value]) => value);
    return [loss / tokenCount, ...others];
  }

  async function runOne(program: Program, values: Int32Array[]): Promise<Float32Array> {
    feed(program, values);
    return (await submit([program], [program.result]))[0];
  }

  const evaluate = (kind: 'losses' | 'logits') => (batch: Batch) =>
    inTurn(async () =>
      joined(
        await Promise.all(
          programs
            .microBatchesFor(kind)
            .map((part) => runOne(programs.evaluation(kind, part.sequences), partOf(batch, part))),
        ),
      ),
    );

  return {
    write: (tensors) =>
      alone(() =>
        upload(
          device,
          allocation,
          Object.entries(tensors).map(([name, values]) => [places.tensors[name], values]),
        ),
      ),

    async read(tensors) {
      const values = await alone(() =>
        download(
          device,
          allocation,
          tensors.map(({ name }) => places.tensors[name]),
        ),
      );
      return byName(tensors, (_, index) => values[index]);
    },

    async prepare() {
      const all = programs.ofRun();
      await device.compile(all.flatMap(({ dispatches }) => dispatches));
      await device.checked(() => all.forEach(({ dispatches }) => allocation.bind(dispatches)));
    },

    losses: evaluate('losses'),
    logits: evaluate('logits'),

    gradients: (batch, noise) =>
      alone(async () => {
        const [loss] = await device.checked(() => accumulate(batch, noise, []));
        const values = await download(device, allocation, gradientPlaces);
        return { loss, gradients: byName(network.parameters, (_, index) => values[index]) };
      }),

    async step(batch, noise, scalars) {
      const [loss, gradientNorm] = await inTurn(() => {
        // The update is planned last, so that it finds the activations' buffers to work in.
        const update = programs.ofStep().flat().at(-1) as Program;
        feed(update, [scalars]);
        return accumulate(batch, noise, [update]);
      });
      return { loss, gradientNorm };
    },

    startSequence: () =>
      fixedCacheSequence(network, {
        clear: () =>
          inTurn(() =>
            submit(
              [],
              [],
              cacheTensors(network).map(({ name }) => places.tensors[name]),
            ),
          ),
        run: (name, [tokens, position]) =>
          inTurn(() => runOne(programs.sampling(name), [known(tokens), position])),
      }),

    dispose: () => alone(() => allocation.free()),
  };
}
