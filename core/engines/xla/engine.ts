/** The XLA engine: each of a model's calls is one StableHLO program, on whichever runner it is given. */
import { byName } from '../../nn/network.ts';
import {
  modelState,
  type Engine,
  type EngineModel,
  type ModelSpec,
  type DropoutSeed,
} from '../interface/engine.ts';
import { cacheTensors, fixedCacheSequence } from '../interface/fixed-cache.ts';
import type { Method } from '../interface/method.ts';
import { evaluationProgram, gradientsProgram, stepProgram } from './batch-programs.ts';
import { TRAINING_PROGRAMS, type ProgramSet, type Runner } from './program.ts';
import { samplingProgram } from './sampling-programs.ts';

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

    startSequence: () =>
      fixedCacheSequence(spec.network, {
        clear: () => loaded.write(byName(cacheTensors(spec.network), ({ size }) => new Float32Array(size))),
        run: async (name, feeds) => (await loaded.run(name, feeds))[0],
      }),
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
