/** The XLA engine: each of a model's calls is one StableHLO program, on whichever runner it is given. */
import { byName } from '../../nn/network.ts';
import {
  modelState,
  type Engine,
  type EngineModel,
  type ModelSpec,
  type DropoutSeed,
  type Sequence,
} from '../interface/engine.ts';
import type { Method } from '../interface/method.ts';
import { evaluationProgram, gradientsProgram, stepProgram } from './batch-programs.ts';
import { TRAINING_PROGRAMS, type LoadedPrograms, type ProgramSet, type Runner } from './program.ts';
import { cacheTensors, prefillLength, samplingProgram } from './sampling-programs.ts';

export function programsOf(spec: ModelSpec, method: Method): ProgramSet {
  const { network, optimizer } = spec;
  return {
    state: [...modelState(spec), ...cacheTensors(network)],
    programs: {
      ...(optimizer && { step: () => stepProgram({ ...spec, optimizer }, method) }),
      gradients: () => gradientsProgram(spec, method),
      losses: () => evaluationProgram('losses', spec, method),
      logits: () => evaluationProgram('logits', spec, method),
      prefill: () => samplingProgram('prefill', network),
      decode: () => samplingProgram('decode', network),
    },
  };
}

function startSequence(loaded: LoadedPrograms, { network }: ModelSpec): Sequence {
  const most = prefillLength(network);
  let seen = 0;
  return {
    async extend(tokens) {
      // The mask hides an earlier sequence's keys, but not a NaN among them.
      const zeros = () => byName(cacheTensors(network), ({ size }) => new Float32Array(size));
      const cleared = seen === 0 ? loaded.write(zeros()) : undefined;
      const runs: Promise<Float32Array[]>[] = [];
      for (let at = 0; at < tokens.length;) {
        // With its padding, a prefill must fit into the cache.
        const many = tokens.length - at > 1 && seen + most <= network.config.blockSize;
        const part = tokens.slice(at, at + (many ? most : 1));
        const padded = Int32Array.from({ length: many ? most : 1 }, (_, index) => part[index] ?? 0);
        runs.push(loaded.run(many ? 'prefill' : 'decode', [padded, Int32Array.of(seen, part.length - 1)]));
        at += part.length;
        seen += part.length;
      }
      const [results] = await Promise.all([Promise.all(runs), cleared]);
      return results[results.length - 1][0];
    },
    dispose() {},
  };
}

function openModel(runner: Runner, method: Method, spec: ModelSpec): EngineModel {
  const loaded = runner.load(programsOf(spec, method));
  const noiseOf = ({ seed, step }: DropoutSeed) => Int32Array.of(seed, step);
  return {
    write: (tensors) => loaded.write(tensors),
    read: (tensors) => loaded.read(tensors),
    prepare: () => loaded.prepare(TRAINING_PROGRAMS),
    losses: async ({ tokens, targets }) => (await loaded.run('losses', [tokens, targets]))[0],
    logits: async ({ tokens, targets }) => (await loaded.run('logits', [tokens, targets]))[0],

    async gradients({ tokens, targets }, noise) {
      const [[loss], ...gradients] = await loaded.run('gradients', [tokens, targets, noiseOf(noise)]);
      return { loss, gradients: byName(spec.network.parameters, (_, index) => gradients[index]) };
    },

    async step({ tokens, targets }, noise, scalars) {
      const [[loss, gradientNorm]] = await loaded.run('step', [tokens, targets, noiseOf(noise), scalars]);
      return { loss, gradientNorm };
    },

    startSequence: () => startSequence(loaded, spec),
    dispose: () => loaded.dispose(),
  };
}

export function xlaEngine(runner: Runner, method: Method): Engine {
  return {
    runsAhead: runner.runsAhead,
    open: (spec) => openModel(runner, method, spec),
    liveTensors: () => runner.liveTensors(),
  };
}
