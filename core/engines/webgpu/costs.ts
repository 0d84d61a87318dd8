/** What a training step takes on WebGPU, by its plan. It needs no adapter. */
import { sum } from 'd3-array';
import type { ModelSpec } from '../interface/engine.ts';
import { buffersOf, bytesOf, inSubmissions } from './compiler/plan.ts';
import { USUAL_TARGET } from './compiler/target.ts';
import { Programs } from './programs.ts';

export interface StepCosts {
  dispatches: number;
  submissions: number;
  /** Of the weights, the optimizer's state, the gradients and the activations. */
  bufferBytes: number;
}

export function stepCosts(spec: Required<ModelSpec>, target = USUAL_TARGET): StepCosts {
  const parts = new Programs(spec, target)
    .ofStep()
    .map((programs) => programs.flatMap(({ dispatches }) => dispatches));
  return {
    dispatches: parts.flat().length,
    submissions: sum(parts, (dispatches) => inSubmissions(dispatches).length),
    bufferBytes: bytesOf(buffersOf(parts.flat())),
  };
}
