/**
 * Where a model's lasting tensors lie. Parameters that the optimizer treats alike share a buffer, as do their gradients
 * and each slot of their state, so that one dispatch updates them all.
 */
import { group } from 'd3-array';
import type { Parameter } from '../../nn/network.ts';
import { slotName } from '../../optim/optimizer.ts';
import type { ModelSpec } from '../interface/engine.ts';
import { cacheTensors } from '../interface/fixed-cache.ts';
import { ownPlace, type Place } from './compiler/graph.ts';
import { checkSize } from './compiler/plan.ts';
import { ALIGNMENT_BYTES, type Target } from './compiler/target.ts';
import { roundUp } from './compiler/wgsl.ts';

/** Muon works on a few copies of a buffer, so a buffer of several parameters stays small. */
const SHARED_BYTES = 2 ** 27;

export interface StatePlaces {
  /** By name: the weights, the optimizer's state, and the key-value cache. */
  tensors: Record<string, Place>;
  gradients: Record<string, Place>;
}

/** The padding holds zeros, which no update changes. */
const paddedSize = ({ size }: Parameter): number => roundUp(size, ALIGNMENT_BYTES / 4);

/** In order, as many to a buffer as stay within `most` elements. */
function inBuffers(parameters: Parameter[], most: number) {
  const buffers: { size: number; members: [Parameter, offset: number][] }[] = [];
  for (const parameter of parameters) {
    let last = buffers.at(-1);
    if (!last || last.size + paddedSize(parameter) > most) buffers.push((last = { size: 0, members: [] }));
    last.members.push([parameter, last.size]);
    last.size += paddedSize(parameter);
  }
  return buffers;
}

export function placeState({ network, optimizer }: ModelSpec, target: Target): StatePlaces {
  const places: StatePlaces = { tensors: {}, gradients: {} };
  const slotsOf = (parameter: Parameter) => optimizer?.slots(parameter) ?? [];
  const kinds = group(network.parameters, (each) =>
    [each.group, optimizer?.groupKey?.(each), ...slotsOf(each)].join(),
  );
  const most = Math.min(SHARED_BYTES, target.bindingBytes) / 4;

  for (const { size, members } of [...kinds.values()].flatMap((alike) => inBuffers(alike, most))) {
    checkSize(size, target);
    const addBuffer = (into: Record<string, Place>, nameOf: (parameter: Parameter) => string) => {
      const buffer = { size };
      for (const [parameter, offset] of members)
        into[nameOf(parameter)] = { buffer, offset, size: parameter.size };
    };
    addBuffer(places.tensors, ({ name }) => name);
    addBuffer(places.gradients, ({ name }) => name);
    for (const slot of slotsOf(members[0][0]))
      addBuffer(places.tensors, (parameter) => slotName(slot, parameter));
  }
  for (const { name, size } of cacheTensors(network)) places.tensors[name] = ownPlace(size);
  return places;
}
