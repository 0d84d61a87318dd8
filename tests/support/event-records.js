/** Writes TensorBoard's events field by field, for the forms and the damage that no recorded file has. */
import { crc32c } from '../../core/formats/crc32c.ts';
import { maskedCrc } from '../../core/formats/tfrecord.ts';

export function varint(value) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.of(...bytes, Number(rest));
}

const bytesOf = (array) => Buffer.from(array.buffer);
export const integer = (field, value) => Buffer.concat([varint(8 * field), varint(value)]);
export const double = (field, value) =>
  Buffer.concat([varint(8 * field + 1), bytesOf(Float64Array.of(value))]);
export const float = (field, value) =>
  Buffer.concat([varint(8 * field + 5), bytesOf(Float32Array.of(value))]);

export function message(field, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([varint(8 * field + 2), varint(body.length), body]);
}

const checksum = (bytes) =>
  bytesOf(Int32Array.of(maskedCrc(crc32c(new DataView(bytes.buffer, bytes.byteOffset), 0, bytes.length))));

export function record(data) {
  const length = bytesOf(BigUint64Array.of(BigInt(data.length)));
  return Buffer.concat([length, checksum(length), data, checksum(data)]);
}

export const value = (tag, ...fields) => message(1, message(1, tag), ...fields);
export const plugin = (name, ...content) => message(9, message(1, message(1, name), message(2, ...content)));
export const event = (step, ...values) =>
  record(Buffer.concat([double(1, 100), integer(2, step), message(5, ...values)]));
export const scalarEvent = (tag, step, number) => event(step, value(tag, float(2, number)));
