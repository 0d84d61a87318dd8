/**
 * Records a function of the primitives once, and replays it on TensorFlow.js. Constants are then uploaded once, and each
 * tensor is freed after its last use. `tf.tidy` would hold all of a step's tensors until its end.
 */
import * as tf from '@tensorflow/tfjs-core';
import type { Ops } from '../../core/nn/ops.ts';

/** A tensor of the recording, with its value in the replay that is under way. */
export class Slot {
  tensor!: tf.Tensor;
}

type Primitive = (...args: unknown[]) => tf.Tensor | tf.Tensor[];

/** `value`, with what `replace` gives for each slot in it. */
function mapSlots(value: unknown, replace: (slot: Slot) => unknown): unknown {
  if (value instanceof Slot) return replace(value);
  if (Array.isArray(value)) return value.map((each) => mapSlots(each, replace));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, mapSlots(each, replace)]));
}

/** `build` returns the slots that outlive a replay. The caller fills the slots that it has made, and frees both kinds. */
export function record(
  ops: Ops<tf.Tensor>,
  build: (ops: Ops<Slot>) => Slot[],
): { replay: () => void; dispose: () => void } {
  const calls: { compute: Primitive; args: unknown[]; results: Slot[]; lastUsed: Slot[] }[] = [];
  const constants = new Map<string, Slot>();
  const lastCall = new Map<Slot, number>();

  const recorder = (name: string, compute: Primitive) =>
    function (...args: unknown[]): Slot | Slot[] {
      if (name === 'scalar' || name === 'vector') {
        const key = JSON.stringify(args);
        if (!constants.has(key)) constants.set(key, Object.assign(new Slot(), { tensor: compute(...args) }));
        return constants.get(key) as Slot;
      }
      const results = Array.from({ length: name === 'split' ? (args[1] as number) : 1 }, () => new Slot());
      mapSlots(args, (slot) => lastCall.has(slot) && lastCall.set(slot, calls.length));
      for (const slot of results) lastCall.set(slot, calls.length);
      calls.push({ compute, args, results, lastUsed: [] });
      return name === 'split' ? results : results[0];
    };
  // A replay frees tensors itself.
  const recorders = Object.entries(ops)
    .filter(([name]) => name !== 'scoped')
    .map(([name, compute]) => [name, recorder(name, compute as Primitive)]);
  for (const slot of build(Object.fromEntries(recorders) as Ops<Slot>)) lastCall.delete(slot);
  for (const [slot, index] of lastCall) calls[index].lastUsed.push(slot);

  return {
    replay() {
      for (const { compute, args, results, lastUsed } of calls) {
        const tensors = [compute(...(mapSlots(args, ({ tensor }) => tensor) as unknown[]))].flat();
        results.forEach((slot, index) => (slot.tensor = tensors[index]));
        for (const { tensor } of lastUsed) tensor.dispose();
      }
    },
    dispose: () => constants.forEach(({ tensor }) => tensor.dispose()),
  };
}
