/** Zip files, an entry at a time, so that their size does not matter. */
import { once } from 'node:events';
import fs from 'node:fs';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import zlib from 'node:zlib';
import yauzl from 'yauzl';
import yazl from 'yazl';

export interface ZipEntry {
  name: string;
  content: Buffer;
  deflate?: boolean;
}

/** No time is recorded, so the same entries give the same file. */
const TIMELESS = { mtime: new Date(2000, 0, 1), forceDosTimestamp: true };

export async function writeZip(file: string, entries: AsyncIterable<ZipEntry>): Promise<void> {
  const zip = new yazl.ZipFile();
  const output = zip.outputStream as Readable;
  const written = pipeline(output, fs.createWriteStream(file, { flush: true, highWaterMark: 1 << 23 }));
  zip.on('error', (error: Error) => output.destroy(error));
  const failed = new AbortController();
  written.catch(() => failed.abort());
  try {
    for await (const { name, content, deflate = false } of entries) {
      // yazl would hold on to every buffer that it is given, but not to what a stream has passed.
      const stream = new Readable({ read() {} });
      stream.push(content);
      stream.push(null);
      zip.addReadStream(stream, name, {
        ...TIMELESS,
        size: content.length,
        compressionLevel: deflate ? 9 : 0,
      });
      await once(stream, 'end', { signal: failed.signal });
    }
    zip.end();
  } catch (error) {
    if (!failed.signal.aborted) output.destroy(error as Error);
  }
  await written;
}

/** A fault in the file is a RangeError. */
export class ZipReader {
  private readonly zip: yauzl.ZipFile;
  private readonly entries: Map<string, yauzl.Entry>;

  private constructor(zip: yauzl.ZipFile, entries: Map<string, yauzl.Entry>) {
    this.zip = zip;
    this.entries = entries;
  }

  static async open(file: string, maxEntries: number): Promise<ZipReader> {
    const zip = await yauzl
      .openPromise(file, { autoClose: false })
      .catch(asRangeError('it is cut off, or is no zip file'));
    const entries = new Map<string, yauzl.Entry>();
    try {
      if (zip.entryCount > maxEntries) throw new Error('Too many entries.');
      for await (const entry of zip.eachEntry()) entries.set(entry.fileName, entry);
      return new ZipReader(zip, entries);
    } catch (error) {
      zip.close();
      return asRangeError('its list of entries is damaged')(error);
    }
  }

  async read(name: string, maxBytes: number): Promise<Buffer> {
    const entry = this.entries.get(name);
    if (!entry) throw new RangeError(`${name} is missing from it`);
    if (entry.uncompressedSize > maxBytes) throw new RangeError(`${name} is larger than it should be`);
    const content = await this.zip
      .openReadStreamPromise(entry)
      .then(async (stream) => Buffer.concat((await stream.toArray()) as Buffer[]))
      .catch(asRangeError(`${name} cannot be read`));
    if (zlib.crc32(content) !== entry.crc32) throw new RangeError(`${name} does not match its checksum`);
    return content;
  }

  close(): void {
    this.zip.close();
  }
}

/** An error of the system stays what it is. */
function asRangeError(words: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof Error && 'syscall' in error ? error : new RangeError(words);
  };
}
