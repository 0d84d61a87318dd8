/** Downloads a file whose hash is known. It appears under its name only once the hash matches. */
import { createHash } from 'node:crypto';
import fs from 'node:fs/promises';
import { cancellation, failure } from './errors.ts';
import { remove, stagingPath } from './files.ts';

const MAX_BYTES = 100_000_000;
const TIMEOUT_MS = 300_000;

/** `fraction` is null where the server does not say how large the file is. */
export type DownloadProgress = (fraction: number | null) => void;

async function* receive(
  url: string,
  onProgress: DownloadProgress,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  try {
    const deadline = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(url, { signal: signal ? AbortSignal.any([signal, deadline]) : deadline });
    if (!response.ok || !response.body) throw new Error(`the server answered ${response.status}`);
    const total = response.headers.has('content-encoding')
      ? 0
      : Number(response.headers.get('content-length'));
    let received = 0;
    for await (const chunk of response.body as AsyncIterable<Uint8Array>) {
      if ((received += chunk.length) > MAX_BYTES) throw new Error('it is far larger than expected');
      onProgress(total ? received / total : null);
      yield chunk;
    }
  } catch (error) {
    if (signal?.aborted) throw cancellation();
    const { message } = ((error as Error).cause ?? error) as Error;
    throw failure(
      'download-failed',
      `${url} could not be downloaded: ${message}.`,
      'Check the network, or fetch the file yourself and open it.',
    );
  }
}

export async function download(
  source: { url: string; sha256: string },
  target: string,
  onProgress: DownloadProgress,
  signal?: AbortSignal,
): Promise<void> {
  const staged = stagingPath(target);
  try {
    const hash = createHash('sha256');
    const file = await fs.open(staged, 'w');
    try {
      for await (const chunk of receive(source.url, onProgress, signal)) {
        hash.update(chunk);
        await file.appendFile(chunk);
      }
      await file.sync();
    } finally {
      await file.close();
    }
    if (hash.digest('hex') !== source.sha256) {
      throw failure(
        'hash-mismatch',
        `The file from ${source.url} does not have the expected SHA-256, and was discarded.`,
        'A proxy or a login page may have answered in its place. Try again on another network.',
      );
    }
    await fs.rename(staged, target);
  } finally {
    remove(staged);
  }
}
