/** Keeps the laws of several recipes fitted to points that may change. */
import type { NamedFit } from '../../../core/scaling/compare.ts';
import type { Fit } from '../../../core/scaling/fit.ts';
import { call } from '../../lib/api.ts';
import { problemOf } from '../../lib/attempt.ts';
import { Task } from '../../lib/task.svelte.ts';

type Recipe = Omit<NamedFit, 'fit'>;

/** A recipe with too few points has no law yet. Call it while a component initialises. */
export function recipeFits(recipes: () => Recipe[]): Task<NamedFit[]> {
  const task = new Task<NamedFit[]>();
  const text = $derived(JSON.stringify(recipes().map(({ name, points }) => ({ name, points }))));
  /** By their points, since a branch that ends changes those of one recipe only. */
  const known: Record<string, Fit> = {};

  async function fitOne({ name, points }: Recipe, signal: AbortSignal): Promise<NamedFit[]> {
    try {
      const fit = (known[JSON.stringify(points)] ??= await call('scaling.fit', { points }, { signal }));
      return [{ name, points, fit }];
    } catch (error) {
      if (problemOf(error).code === 'too-few-points') return [];
      throw error;
    }
  }

  $effect(() => {
    const given = (JSON.parse(text) as Recipe[]).filter(({ points }) => points.length > 0);
    void task.run(async ({ signal }) =>
      (await Promise.all(given.map((each) => fitOne(each, signal)))).flat(),
    );
    return () => task.cancel();
  });
  return task;
}
