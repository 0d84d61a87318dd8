/** A model's programs, each traced and planned when it is first wanted. None of this needs a device. */
import type { KeyValueCache } from '../../nn/layers.ts';
import { byName, type TensorShape } from '../../nn/network.ts';
import {
  MASKED,
  nextLogits,
  tokenLogits,
  tokenLosses,
  type BoundNetwork,
  type LabelledInputs,
} from '../../nn/passes.ts';
import { modelState, type ModelSpec } from '../interface/engine.ts';
import { cacheName, cacheTensors, prefillLength } from '../interface/fixed-cache.ts';
import { balancedMicroBatch, divideBatch, type MicroBatch } from '../interface/layout.ts';
import { accumulate, clipAndUpdate, fusedClipAndUpdate, stepScalarNames } from '../interface/step.ts';
import { Graph, ownPlace, type Place, type PlannedBuffer, type Tensor } from './compiler/graph.ts';
import { planDispatches, type Dispatch } from './compiler/plan.ts';
import type { Target } from './compiler/target.ts';
import { slice, writeSlice } from './compiler/views.ts';
import { float } from './compiler/wgsl.ts';
import { mostLogits } from './kernels/head-loss.ts';
import { opsWithKernels } from './ops.ts';
import { placeState, type StatePlaces } from './state.ts';

export interface Program {
  dispatches: Dispatch[];
  /** Where the host writes its inputs. */
  feeds: Place[];
  result: Place;
}

/** What a program is traced with. */
interface Tracer extends BoundNetwork<Tensor> {
  graph: Graph;
  /** The program's next input. */
  feed: (size: number, type: 'i32' | 'f32') => Tensor;
  inputs: (tensors: TensorShape[], places: Record<string, Place>) => Record<string, Tensor>;
}

const integers = (graph: Graph, size: number, element: Parameters<Graph['formula']>[1]) =>
  graph.formula([size], element, { type: 'i32', isView: true });

/** [tokens, keys]: the token at `positions[i]` looks at the keys up to its own. */
const causalMask = (graph: Graph, positions: Tensor, keys: number) =>
  graph.formula(
    [positions.node.size, keys],
    (i, read) => `select(${float(MASKED)}, 0, i32(${i} % ${keys}) <= ${read(positions, `${i} / ${keys}`)})`,
  );

export class Programs {
  readonly spec: ModelSpec;
  readonly places: StatePlaces;
  readonly microBatches: MicroBatch[];
  /** The sum of the tokens' losses, to which each micro-batch adds. */
  readonly lossSum = ownPlace(1);
  /** For all that does not outlive a program. They run one after another, so they share it. */
  readonly pool: PlannedBuffer[] = [];
  private readonly target: Target;
  private readonly planned = new Map<string, Program>();

  constructor(spec: ModelSpec, target: Target) {
    this.spec = spec;
    this.target = target;
    this.places = placeState(spec, target);
    [this.microBatches] = divideBatch(spec.shape.sequences, { ...spec.shape.layout, lanes: 1 });
  }

  /** Feeds: tokens, targets, and [seed, step, the first sequence]. It adds to the gradients and to `lossSum`. */
  accumulation(sequences: number): Program {
    return this.plan(`accumulation ${sequences}`, (tracer) => {
      const { graph, ops, network, feed } = tracer;
      const inputs = { ...this.batchInputs(tracer, sequences), noise: feed(3, 'i32') };
      const sums = tracer.inputs(network.parameters, this.places.gradients);
      const { losses, gradients } = accumulate(tracer, this.spec.shape, inputs, sums);
      for (const { name } of network.parameters) graph.assign(this.places.gradients[name], gradients[name]);
      return { value: ops.add(graph.input(this.lossSum), ops.sumRows(losses)), at: this.lossSum };
    });
  }

  /** Feed: the step's scalars. Result: the gradients' norm. */
  update(): Program {
    const spec = this.spec as Required<ModelSpec>;
    return this.plan('update', ({ graph, ops, network, feed, inputs }) => {
      const names = stepScalarNames(spec.optimizer);
      const fed = feed(names.length, 'f32');
      const scalars = names.map((_, index) => slice(graph, fed, 0, index, 1));
      const state = inputs(modelState(spec), this.places.tensors);
      const gradients = inputs(network.parameters, this.places.gradients);
      const fusedNorm = fusedClipAndUpdate(ops, spec, state, [gradients], scalars);
      if (fusedNorm) return { value: fusedNorm };
      const { norm, state: updated } = clipAndUpdate(ops, spec, state, gradients, scalars);
      for (const [name, value] of Object.entries(updated)) graph.assign(this.places.tensors[name], value);
      return { value: norm };
    });
  }

  /** Feeds: tokens and targets. Result: a row for each token. */
  evaluation(kind: 'losses' | 'logits', sequences: number): Program {
    const pass = kind === 'losses' ? tokenLosses : tokenLogits;
    return this.plan(`${kind} ${sequences}`, (tracer) => ({
      value: pass(tracer, this.batchInputs(tracer, sequences)),
    }));
  }

  /** Unlike a loss, the logits are a result, which must fit into one buffer. */
  microBatchesFor(kind: 'losses' | 'logits'): MicroBatch[] {
    if (kind === 'losses') return this.microBatches;
    const {
      shape: { sequences, length, layout },
      network,
    } = this.spec;
    const fitting = mostLogits(this.target) / (length * network.config.vocabSize);
    const microBatch = balancedMicroBatch(sequences, Math.min(layout.microBatch, fitting));
    return divideBatch(sequences, { ...layout, microBatch, lanes: 1 })[0];
  }

  /** As `SamplingPrograms` describes it. Like a CPU, it computes in fp32. */
  sampling(name: 'prefill' | 'decode'): Program {
    const trace = (tracer: Tracer) => {
      const { graph, network, feed } = tracer;
      const count = name === 'decode' ? 1 : prefillLength(network);
      const tokens = feed(count, 'i32');
      const [start, last] = tracer.ops.split(feed(2, 'i32'), 2, 0);
      const positions = integers(graph, count, (i, read) => `${read(start, '0u')} + i32(${i})`);
      const cached = tracer.inputs(cacheTensors(network), this.places.tensors);
      const cache: KeyValueCache<Tensor> = (layer, fresh) => {
        const stored = (kind: 'keys' | 'values') =>
          writeSlice(graph, cached[cacheName(kind, layer)], fresh[kind], 2, start);
        return { keys: stored('keys'), values: stored('values') };
      };
      const mask = causalMask(graph, positions, network.config.blockSize);
      return { value: nextLogits(tracer, { tokens, positions, mask, last }, cache) };
    };
    return this.plan(name, trace, { ...this.target, isHalf: false });
  }

  /** For each micro-batch of a step, its programs. The last one's end with the update. */
  ofStep(): Program[][] {
    return this.microBatches.map(({ sequences }, index, all) => [
      this.accumulation(sequences),
      ...(index === all.length - 1 ? [this.update()] : []),
    ]);
  }

  /** All that a training run calls. */
  ofRun(): Program[] {
    const step = this.spec.optimizer ? this.ofStep().flat() : [];
    const losses = this.microBatches.map(({ sequences }) => this.evaluation('losses', sequences));
    return [...new Set([...step, ...losses, this.sampling('prefill'), this.sampling('decode')])];
  }

  private batchInputs({ graph, feed }: Tracer, sequences: number): LabelledInputs<Tensor> {
    const { length } = this.spec.shape;
    const positionsOf = (size: number) => integers(graph, size, (i) => `i32(${i} % ${length})`);
    return {
      sequences,
      tokens: feed(sequences * length, 'i32'),
      targets: feed(sequences * length, 'i32'),
      positions: positionsOf(sequences * length),
      mask: causalMask(graph, positionsOf(length), length),
    };
  }

  private plan(
    key: string,
    trace: (tracer: Tracer) => { value: Tensor; at?: Place },
    target = this.target,
  ): Program {
    const known = this.planned.get(key);
    if (known) return known;
    const { network } = this.spec;
    const graph = new Graph();
    const feeds: Place[] = [];
    const feed: Tracer['feed'] = (size, type) =>
      graph.input(feeds[feeds.push(ownPlace(size)) - 1], [size], type);
    const inputs: Tracer['inputs'] = (tensors, places) =>
      byName(tensors, ({ name, shape }) => graph.input(places[name], shape));
    const ops = opsWithKernels(graph, target, network);
    const weights = inputs(network.parameters, this.places.tensors);
    const { value, at: result = ownPlace(value.node.size) } = trace({
      graph,
      ops,
      network,
      weights,
      feed,
      inputs,
    });
    graph.assign(result, value);
    const program = { dispatches: planDispatches(graph, this.pool, target), feeds, result };
    this.planned.set(key, program);
    return program;
  }
}
