/** Keeps a scaling law fitted to points that may change. */
import type { Fit } from '../../../core/scaling/fit.ts';
import type { Point } from '../../../core/scaling/law.ts';
import { call } from '../../lib/api.ts';
import { Task } from '../../lib/task.svelte.ts';

/** Fits the points again whenever their values change. Call it while a component initialises. */
export function fitting(points: () => Point[] | undefined): Task<Fit> {
  const task = new Task<Fit>();
  const text = $derived(JSON.stringify(points()) as string | undefined);
  $effect(() => {
    if (text === undefined) return task.reset();
    const given = JSON.parse(text) as Point[];
    void task.run(({ signal }) => call('scaling.fit', { points: given }, { signal }));
    return () => task.cancel();
  });
  return task;
}
