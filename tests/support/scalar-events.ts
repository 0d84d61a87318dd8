/** Writes scalars as PyTorch's SummaryWriter does: an event each, as a `simple_value`, in TFRecord's framing. */
import { crc32c } from '../../core/formats/crc32c.ts';

export interface Scalar {
  tag: string;
  step: number;
  value: number;
  /** In seconds since 1970. */
  time: number;
}

function varint(value: number): number[] {
  const bytes = [];
  for (; value >= 128; value = Math.floor(value / 128)) bytes.push(128 + (value % 128));
  return [...bytes, value];
}

const nested = (field: number, bytes: number[]) => [8 * field + 2, ...varint(bytes.length), ...bytes];
const float64 = (value: number) => new Uint8Array(Float64Array.of(value).buffer);
const float32 = (value: number) => new Uint8Array(Float32Array.of(value).buffer);

function record(event: number[]): Buffer {
  const bytes = Buffer.alloc(event.length + 16);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  function seal(start: number, end: number): void {
    const crc = crc32c(view, start, end);
    view.setUint32(end, (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0, true);
  }
  view.setUint32(0, event.length, true);
  bytes.set(event, 12);
  seal(0, 8);
  seal(12, 12 + event.length);
  return bytes;
}

/** What every event file starts with. */
export const versionRecord = (time: number): Buffer =>
  record([9, ...float64(time), ...nested(3, [...Buffer.from('brain.Event:2')])]);

export function scalarRecord({ tag, step, value, time }: Scalar): Buffer {
  const summary = nested(1, [...nested(1, [...Buffer.from(tag)]), 21, ...float32(value)]);
  return record([9, ...float64(time), 16, ...varint(step), ...nested(5, summary)]);
}
