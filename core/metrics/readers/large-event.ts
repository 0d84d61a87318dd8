/** Finds the small values in a large TensorBoard event, such as a loss beside images, and leaves the rest unread. */
import { BYTES, fieldKey, MalformedMessage, Wire } from '../../formats/protobuf.ts';
import { MAX_SMALL_RECORD_BYTES, type LargeRecord } from '../../formats/tfrecord.ts';

export const SUMMARY = fieldKey(5, BYTES);
/** A key and a varint. */
const MAX_FIELD_HEAD_BYTES = 20;
const MAX_VALUE_BYTES = 1 << 14;
const MAX_FIELDS = 20_000;

function* fieldsOf(record: LargeRecord, from: number, to: number) {
  for (let [start, count] = [from, 0]; start < to && count < MAX_FIELDS; count++) {
    const head = new Wire(record.read(start, Math.min(MAX_FIELD_HEAD_BYTES, to - start)));
    const key = head.length(head.bytes.length);
    let length = 0;
    if ((key & 7) === BYTES) length = head.length(head.bytes.length);
    else head.select(0, 0).next(head.bytes.length);
    const end = start + head.at + length;
    if (end > to) return;
    yield { key, start, body: start + head.at, end };
    start = end;
  }
}

/** The event with only its small values; null if it has none. */
export function shortenEvent(record: LargeRecord): Buffer | null {
  const [others, values]: Buffer[][] = [[], []];
  let length = 0;
  try {
    for (const field of fieldsOf(record, 0, record.length)) {
      if ((field.key & 7) !== BYTES) others.push(record.read(field.start, field.end - field.start));
      if (field.key !== SUMMARY) continue;
      for (const { start, end } of fieldsOf(record, field.body, field.end)) {
        if (end - start > MAX_VALUE_BYTES || length > 4 * MAX_SMALL_RECORD_BYTES) continue;
        values.push(record.read(start, end - start));
        length += end - start;
      }
    }
  } catch (error) {
    if (!(error instanceof MalformedMessage)) throw error;
  }
  const head = Buffer.of(SUMMARY, (length & 127) | 128, ((length >> 7) & 127) | 128, length >> 14);
  return length > 0 ? Buffer.concat([...others, head, ...values]) : null;
}
