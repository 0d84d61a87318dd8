/** Works on a few items at once, and yields their results in order. Codecs run on other threads meanwhile. */
import os from 'node:os';

/** Node runs four such threads. */
const AHEAD = Math.min(4, os.availableParallelism()) + 1;

export async function* mapConcurrently<Item, Result>(
  items: Iterable<Item>,
  work: (item: Item) => Promise<Result>,
  ahead = AHEAD,
): AsyncGenerator<Result> {
  const pending: Promise<Result>[] = [];
  for (const item of items) {
    const result = work(item);
    // It is awaited in its turn, unless an earlier one has failed.
    result.catch(() => {});
    if (pending.push(result) >= ahead) yield await (pending.shift() as Promise<Result>);
  }
  for (const result of pending) yield await result;
}
