/** Downloads a file. It appears under its name only when whole, and a later call goes on where an earlier one was cut. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { rename } from './busy-files.ts';
import { cancellation, errorCode, failure } from './errors.ts';
import { listFolder, remove, sha256, statIfPresent } from './files.ts';
import { withLock } from './lock.ts';
import { request } from './network.ts';
import {
  downloadFailed,
  isTransient,
  networkSetback,
  statusSetback,
  waitToRetry,
  type RetryOptions,
  type Setback,
} from './retry.ts';

/** For a file whose size is not known in advance. */
const MAX_UNKNOWN_BYTES = 100_000_000;
const STALL_MS = 30_000;

export interface Download {
  url: string;
  headers?: Record<string, string>;
  bytes?: number;
  sha256?: string;
  /** Tells this content from other content at the same address, where no hash does. */
  version?: string;
}

/** `total` is null where the server does not say how large the file is. */
type DownloadProgress = (received: number, total: number | null) => void;

const sizeOf = (file: string) => statIfPresent(file)?.size ?? 0;

/** Adds the rest to `partial`. It throws what another try would not fix, and returns what it might. */
async function receive(
  source: Download,
  partial: string,
  onProgress: DownloadProgress,
  signal?: AbortSignal,
): Promise<Setback | null> {
  const hangUp = new AbortController();
  const stall = setTimeout(() => hangUp.abort(new Error('the server stopped sending')), STALL_MS);
  const had = sizeOf(partial);
  const headers = {
    ...source.headers,
    'accept-encoding': 'identity',
    ...(had > 0 && { range: `bytes=${had}-` }),
  };
  let file: fs.promises.FileHandle | undefined;
  try {
    const response = await request(source.url, {
      headers,
      signal: AbortSignal.any([hangUp.signal, signal ?? hangUp.signal]),
    });
    const { status, body } = response;
    const resumes = response.headers.get('content-range')?.startsWith(`bytes ${had}-`) === true;
    if (status === 416 || (status === 206 && !resumes)) remove(partial);
    if (status >= 400 && status !== 416 && !isTransient(status))
      throw downloadFailed(source.url, statusSetback(response).reason);
    if (!body || (status !== 200 && !resumes)) return statusSetback(response);

    // A server that knows no ranges sends the whole.
    let received = resumes ? had : 0;
    const rest = Number(response.headers.get('content-length'));
    const total = source.bytes ?? (rest > 0 ? received + rest : null);
    file = await fs.promises.open(partial, resumes ? 'a' : 'w');
    for await (const chunk of body as AsyncIterable<Uint8Array>) {
      stall.refresh();
      if ((received += chunk.length) > (source.bytes ?? MAX_UNKNOWN_BYTES))
        throw downloadFailed(source.url, 'it is larger than expected');
      await file.appendFile(chunk);
      onProgress(received, total);
    }
    await file.sync();
    return received < (source.bytes ?? 0) ? { reason: 'it ended early' } : null;
  } catch (error) {
    if (signal?.aborted) throw cancellation();
    // Errors of the disk have a code, as ours do. Those of `fetch` have none.
    if (errorCode(error)) throw error;
    return networkSetback(error);
  } finally {
    clearTimeout(stall);
    hangUp.abort();
    await file?.close();
  }
}

async function hashOf(file: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of fs.createReadStream(file)) hash.update(chunk as Buffer);
  return hash.digest('hex');
}

export function download(
  source: Download,
  target: string,
  onProgress: DownloadProgress,
  signal?: AbortSignal,
  onWait?: RetryOptions['onWait'],
): Promise<void> {
  const [folder, prefix] = [path.dirname(target), `.${path.basename(target)}.`];
  const identity = source.sha256 ?? source.version;
  const partial = path.join(folder, `${prefix}${sha256([identity ?? '']).slice(0, 16)}.part`);
  return withLock(`${folder}.lock`, async () => {
    // A partial file is kept only if it is known to be of this same content.
    for (const name of listFolder(folder).filter((each) => each.startsWith(prefix)))
      if (identity === undefined || name !== path.basename(partial)) remove(path.join(folder, name));

    for (let failures = 0, most = sizeOf(partial); statIfPresent(partial)?.size !== (source.bytes ?? -1);) {
      const setback = await receive(source, partial, onProgress, signal);
      if (!setback) break;
      // A try that gained a byte is no failure.
      failures = sizeOf(partial) > most ? 0 : failures + 1;
      most = Math.max(most, sizeOf(partial));
      if (failures > 0) await waitToRetry(source.url, setback, failures, { signal, onWait });
    }
    if (source.sha256 && (await hashOf(partial)) !== source.sha256) {
      remove(partial);
      throw failure(
        'hash-mismatch',
        `The file from ${source.url} does not have the expected SHA-256, and was discarded.`,
        'A proxy or a login page may have answered in its place. Try again on another network.',
      );
    }
    rename(partial, target);
  });
}
