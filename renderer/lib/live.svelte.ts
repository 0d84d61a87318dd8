/** Keeps a call's result up to date while a component shows it. */
import { untrack } from 'svelte';
import { Task } from './task.svelte.ts';

/**
 * Fetches again whenever what `watched` reads changes, at most once per `intervalMs`, and always once after the
 * last change. A slow answer is waited for, not cancelled. Call it while a component initialises.
 */
export function live<Result>(
  watched: () => unknown,
  fetch: (signal: AbortSignal) => Promise<Result>,
  intervalMs = 700,
): Task<Result> {
  const task = new Task<Result>();
  let stale = false;
  let looping = false;

  async function loop(): Promise<void> {
    looping = true;
    while (stale) {
      stale = false;
      await task.run(({ signal }) => fetch(signal));
      await new Promise((resolve) => setTimeout(resolve, intervalMs));
    }
    looping = false;
  }

  $effect(() => {
    watched();
    stale = true;
    if (!looping) void untrack(loop);
  });
  $effect(() => () => {
    stale = false;
    task.cancel();
  });
  return task;
}
