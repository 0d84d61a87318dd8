/** Streams the content of a file that may be compressed with gzip or zstd. */
import { Decompress } from 'fzstd';
import { Gunzip } from 'minizlib';
import { refusal } from '../system/errors.ts';
import { CHUNK_BYTES, readChunks, readSlice } from '../system/files.ts';

const EXTENSION = /\.(gz|gzip|zst|zstd)$/i;
/** Small, because all that one read unpacks to is in memory at once. */
const READ_BYTES = 1 << 14;
/** As in zstd's own command. fzstd moves the whole window for each block, so a larger one would take days. */
const MAX_WINDOW_BYTES = 1 << 27;

/** It hands over what it unpacks before it returns, and throws if the data is damaged. Null ends the data. */
type Unpacker = (chunk: Buffer | null) => void;

const UNPACKERS: Record<'gzip' | 'zstd', (onData: (bytes: Uint8Array) => void) => Unpacker> = {
  gzip(onData) {
    const stream = new Gunzip({});
    let fault: Error | undefined;
    stream.on('data', onData).on('error', (error) => (fault = error as Error));
    return (chunk) => {
      if (chunk) stream.write(chunk);
      else stream.end();
      if (fault) throw fault;
    };
  },
  zstd(onData) {
    const stream = new Decompress(onData);
    return (chunk) => void stream.push(chunk ?? new Uint8Array(0), !chunk);
  },
};

/** `a.jsonl` for `a.jsonl.gz`. */
export const uncompressedName = (file: string): string => file.replace(EXTENSION, '');

/** The name must say that it is compressed, and the first bytes say how: a browser may have unpacked it on the way. */
function compressionOf(file: string): keyof typeof UNPACKERS | null {
  const start = EXTENSION.test(file) ? readSlice(file, 0, 4).toString('hex') : '';
  // pzstd begins with a frame that is to be skipped.
  return start.startsWith('1f8b') ? 'gzip' : /^(28b52ffd|5.2a4d18)/.test(start) ? 'zstd' : null;
}

/** That of the first frame: its window, or its whole content if it says that this is one segment (RFC 8878, 3.1.1.1). */
function zstdWindowBytes(file: string): number {
  const header = Buffer.concat([readSlice(file, 0, 18)], 18);
  if (header[0] !== 0x28) return 0;
  if (!(header[4] & 0x20)) return 2 ** (10 + (header[5] >> 3));
  return header.readUIntLE(5 + [0, 1, 2, 4][header[4] & 3], [1, 2, 4, 6][header[4] >> 6]);
}

function* unpacked(file: string, compression: keyof typeof UNPACKERS, onBytes?: (count: number) => void) {
  if (compression === 'zstd' && zstdWindowBytes(file) > MAX_WINDOW_BYTES) {
    const message = `${file} was packed with a window of more than 128 MiB, which Anneal does not read.`;
    throw refusal(
      'unsupported-archive',
      message,
      'Unpack it with `zstd -d --long=31`, and pack it again without that flag.',
    );
  }
  let [parts, held]: [Uint8Array[], number] = [[], 0];
  const unpack = UNPACKERS[compression]((bytes) => {
    parts.push(bytes);
    held += bytes.length;
  });
  function* after(chunk: Buffer | null): Generator<Buffer> {
    try {
      unpack(chunk);
    } catch {
      const fault = chunk ? 'is damaged' : 'is cut off';
      const message = `${file} ${fault}: its ${compression} data ${chunk ? 'cannot be unpacked' : 'ends early'}.`;
      throw refusal('damaged-archive', message, 'Download or copy it again.');
    }
    if (chunk && held < CHUNK_BYTES) return;
    let all = Buffer.concat(parts);
    for (; all.length >= (chunk ? CHUNK_BYTES : 1); all = all.subarray(CHUNK_BYTES))
      yield all.subarray(0, CHUNK_BYTES);
    [parts, held] = [[all], all.length];
  }
  for (const chunk of readChunks(file, READ_BYTES)) {
    onBytes?.(chunk.length);
    yield* after(chunk);
  }
  yield* after(null);
}

/** In the same chunks, however it is stored. `onBytes` counts the bytes of the file. */
export function* readContent(file: string, onBytes?: (count: number) => void): Generator<Buffer> {
  const compression = compressionOf(file);
  if (compression) return yield* unpacked(file, compression, onBytes);
  for (const chunk of readChunks(file)) {
    onBytes?.(chunk.length);
    yield chunk;
  }
}

export function readContentStart(file: string, bytes: number): Buffer {
  if (!compressionOf(file)) return readSlice(file, 0, bytes);
  const [first = Buffer.alloc(0)] = readContent(file);
  return first.subarray(0, bytes);
}
