/** Decides whether a failed request is made again, and when. The rules are those of Hugging Face's own client. */
import { setTimeout as sleep } from 'node:timers/promises';
import { cancellation, failure } from './errors.ts';
import { formatDuration } from './units.ts';

const MAX_RETRIES = 5;
const RECONNECT_SEC = 0.5;
const LONGEST_BACKOFF_SEC = 8;
/** Hugging Face counts requests in windows of five minutes. */
const LONGEST_WAIT_SEC = 600;

/** A failure that another try might not meet. It has no `response` where the connection failed. */
export interface Setback {
  reason: string;
  response?: Pick<Response, 'status' | 'headers'>;
}

export interface RetryOptions {
  signal?: AbortSignal;
  /** Is told why nothing happens for a while. */
  onWait?: (text: string) => void;
}

export function downloadFailed(url: string, reason: string): Error {
  const hint = 'Check the network and try again: what has arrived is kept.';
  return failure('download-failed', `${url} could not be downloaded: ${reason}.`, hint);
}

/** `fetch` hides what happened in its error's cause. */
export const networkSetback = (error: unknown): Setback => ({
  reason: (((error as Error).cause ?? error) as Error).message,
});

export const statusSetback = (response: Response): Setback => ({
  reason: `the server answered ${response.status}`,
  response,
});

export const isTransient = (status: number): boolean => status === 408 || status === 429 || status >= 500;

/** In seconds, after that many failures in a row. */
export function retryDelay({ response }: Setback, failures: number): number {
  if (!response) return RECONNECT_SEC;
  const { status, headers } = response;
  // Every answer may have a RateLimit. Only one with no requests left says when to come back.
  const [, reset] =
    (status === 429 && /;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)/.exec(headers.get('ratelimit') ?? '')) || [];
  const asked = reset || (headers.get('retry-after') ?? '');
  const seconds = /^\d+$/.test(asked)
    ? Number(asked)
    : /GMT$/.test(asked)
      ? (Date.parse(asked) - Date.now()) / 1000
      : NaN;
  // The server has rounded its time, perhaps down.
  return Number.isNaN(seconds)
    ? Math.min(2 ** (failures - 1), LONGEST_BACKOFF_SEC)
    : Math.max(0, seconds) + 1;
}

/** It throws once there have been too many failures in a row. */
export async function waitToRetry(url: string, setback: Setback, failures: number, options: RetryOptions) {
  if (failures > MAX_RETRIES) throw downloadFailed(url, setback.reason);
  const seconds = retryDelay(setback, failures);
  if (seconds > LONGEST_WAIT_SEC) {
    const message = `${url} could not be downloaded: ${setback.reason}, and asks for a wait of ${formatDuration(seconds)}.`;
    throw failure('download-failed', message, 'Try again then: what has arrived is kept.');
  }
  options.onWait?.(`Trying again in ${formatDuration(Math.ceil(seconds))}, as ${setback.reason}`);
  await sleep(1000 * seconds, null, { signal: options.signal }).catch(() => Promise.reject(cancellation()));
}
