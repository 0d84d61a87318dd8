/** A new file that is written through a buffer, which its writer may fill in place. */
import fs from 'node:fs';

export class Sink {
  private readonly descriptor: number;
  private buffer = Buffer.allocUnsafe(1 << 18);
  filled = 0;

  constructor(file: string) {
    this.descriptor = fs.openSync(file, 'wx');
  }

  /** The buffer, with that many bytes free from `filled` on. */
  roomFor(bytes: number): Buffer {
    if (this.filled + bytes > this.buffer.length) this.flush();
    if (bytes > this.buffer.length) this.buffer = Buffer.allocUnsafe(bytes);
    return this.buffer;
  }

  /** From cells that are quoted already. */
  writeLine(cells: string[]): void {
    const line = `${cells.join()}\r\n`;
    const buffer = this.roomFor(3 * line.length);
    this.filled += buffer.write(line, this.filled);
  }

  close(): void {
    this.flush();
    fs.closeSync(this.descriptor);
  }

  private flush(): void {
    fs.writeFileSync(this.descriptor, this.buffer.subarray(0, this.filled));
    this.filled = 0;
  }
}
