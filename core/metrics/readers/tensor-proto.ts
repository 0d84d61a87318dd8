/** The one number, or the one string, in a TensorProto (tensorflow/core/framework/tensor.proto). */
import { BYTES, fieldKey, FIXED32, FIXED64, VARINT, type Wire } from '../../formats/protobuf.ts';
import { halfTable } from '../../formats/tensors/floats.ts';

const DTYPE = fieldKey(1, VARINT);
const SHAPE = fieldKey(2, BYTES);
const CONTENT = fieldKey(4, BYTES);
const STRING_VAL = fieldKey(8, BYTES);
const DIMENSION = fieldKey(2, BYTES);
const SIZE = fieldKey(1, VARINT);
const [FLOAT_VAL, DOUBLE_VAL, INT_VAL, INT64_VAL, BOOL_VAL, HALF_VAL, UINT32_VAL, UINT64_VAL] = [
  5, 6, 7, 10, 11, 13, 16, 17,
];

const scratch = new DataView(new ArrayBuffer(4));
function widenBfloat16(bits: number): number {
  scratch.setUint32(0, bits << 16);
  return scratch.getFloat32(0);
}

interface Dtype {
  /** Where its values are listed, if they are not in tensor_content. */
  field: number;
  bytes: number;
  read: (view: DataView, at: number) => number;
  /** For floats that are stored as their bits. */
  widen?: (bits: number) => number;
}

const uint8 = (view: DataView, at: number) => view.getUint8(at);
const uint16 = (view: DataView, at: number) => view.getUint16(at, true);

/** By their numbers in types.proto. */
const DTYPES: Partial<Record<number, Dtype>> = {
  1: { field: FLOAT_VAL, bytes: 4, read: (view, at) => view.getFloat32(at, true) },
  2: { field: DOUBLE_VAL, bytes: 8, read: (view, at) => view.getFloat64(at, true) },
  3: { field: INT_VAL, bytes: 4, read: (view, at) => view.getInt32(at, true) },
  4: { field: INT_VAL, bytes: 1, read: uint8 },
  5: { field: INT_VAL, bytes: 2, read: (view, at) => view.getInt16(at, true) },
  6: { field: INT_VAL, bytes: 1, read: (view, at) => view.getInt8(at) },
  9: { field: INT64_VAL, bytes: 8, read: (view, at) => Number(view.getBigInt64(at, true)) },
  10: { field: BOOL_VAL, bytes: 1, read: uint8 },
  14: { field: HALF_VAL, bytes: 2, read: uint16, widen: widenBfloat16 },
  17: { field: INT_VAL, bytes: 2, read: uint16 },
  19: { field: HALF_VAL, bytes: 2, read: uint16, widen: (bits) => halfTable()[bits & 0xffff] },
  22: { field: UINT32_VAL, bytes: 4, read: (view, at) => view.getUint32(at, true) },
  23: { field: UINT64_VAL, bytes: 8, read: (view, at) => Number(view.getBigUint64(at, true)) },
};

/** Whether the shape that `wire` passed last has one element. */
function hasOneElement(wire: Wire): boolean {
  for (const end = wire.enter(); wire.at < end;) {
    if (wire.next(end) !== DIMENSION) continue;
    const after = wire.at;
    if (!wire.find(SIZE) || wire.integer() !== 1) return false;
    wire.at = after;
  }
  return true;
}

/** Of the tensor that `wire` passed last; undefined unless it holds exactly one number. */
export function scalarOfTensor(wire: Wire): number | undefined {
  let dtype: Dtype | undefined;
  let valueKey = 0;
  let start = 0;
  let stop = 0;
  for (const end = wire.enter(); wire.at < end;) {
    const key = wire.next(end);
    if (key === DTYPE) dtype = DTYPES[wire.integer()];
    else if (key === SHAPE) {
      if (!hasOneElement(wire)) return undefined;
    } else if (key >= CONTENT && key >> 3 <= UINT64_VAL && wire.at > wire.start && valueKey !== CONTENT) {
      valueKey = key;
      start = wire.start;
      stop = wire.at;
    }
  }
  if (!dtype) return undefined;
  // TensorFlow reads a tensor without values as zeros.
  if (valueKey === 0) return 0;
  if (valueKey !== CONTENT && valueKey >> 3 !== dtype.field) return undefined;
  const wireType = valueKey & 7;
  let value;
  if (valueKey === CONTENT || dtype.field <= DOUBLE_VAL) {
    if (stop - start !== dtype.bytes || wireType === VARINT) return undefined;
    value = dtype.read(wire.view, start);
  } else if (wireType === FIXED32 || wireType === FIXED64) return undefined;
  else value = wire.select(start, stop).integer(dtype.field !== UINT64_VAL);
  return dtype.widen ? dtype.widen(value) : value;
}

/** The first string of the tensor that `wire` passed last. */
export const textOfTensor = (wire: Wire): string | undefined =>
  wire.find(STRING_VAL) ? wire.text() : undefined;
