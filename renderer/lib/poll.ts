/** A clock for what changes without telling, such as a running job's log. */
import { createSubscriber } from 'svelte/reactivity';

const POLL_MS = 1000;

/** An effect that calls this runs again every second. */
export const everySecond = createSubscriber((update) => {
  const timer = setInterval(() => document.hidden || update(), POLL_MS);
  return () => clearInterval(timer);
});
