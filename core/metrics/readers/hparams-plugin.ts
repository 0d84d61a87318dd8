/** The hyperparameters in the metadata of TensorBoard's hparams plugin (tensorboard/plugins/hparams/plugin_data.proto). */
import { BYTES, fieldKey, FIXED64, VARINT, type Wire } from '../../formats/protobuf.ts';

const SESSION_START_INFO = fieldKey(3, BYTES);
const [ENTRY, ENTRY_KEY, ENTRY_VALUE] = [fieldKey(1, BYTES), fieldKey(1, BYTES), fieldKey(2, BYTES)];
// Of google.protobuf.Value.
const [NUMBER, STRING, BOOLEAN] = [fieldKey(2, FIXED64), fieldKey(3, BYTES), fieldKey(4, VARINT)];
const [STRUCT, LIST] = [fieldKey(5, BYTES), fieldKey(6, BYTES)];
const MAX_DEPTH = 16;

/** What `read` makes of each entry of the message that `wire` passed last. */
function mapEntries<T>(wire: Wire, read: () => T): T[] {
  const items = [];
  for (const end = wire.enter(); wire.at < end;) {
    if (wire.next(end) !== ENTRY) continue;
    const after = wire.at;
    items.push(read());
    wire.at = after;
  }
  return items;
}

function readValue(wire: Wire, depth: number): unknown {
  const end = wire.enter();
  const key = wire.at < end && depth < MAX_DEPTH ? wire.next(end) : 0;
  if (key === NUMBER) return wire.double();
  if (key === STRING) return wire.text();
  if (key === BOOLEAN) return wire.integer() !== 0;
  if (key === STRUCT) return readMap(wire, depth + 1);
  return key === LIST ? mapEntries(wire, () => readValue(wire, depth + 1)) : null;
}

function readMap(wire: Wire, depth: number): Record<string, unknown> {
  return Object.fromEntries(
    mapEntries(wire, (): [string, unknown] => {
      const { start, at } = wire;
      // Lightning joins nested names with slashes, and its hparams.yaml has the same settings.
      const name = wire.find(ENTRY_KEY) ? wire.text().replaceAll('/', '.') : '';
      return [name, wire.select(start, at).find(ENTRY_VALUE) ? readValue(wire, depth) : null];
    }),
  );
}

/** Of the plugin's content, which `wire` passed last. */
export const readHparams = (wire: Wire): Record<string, unknown> =>
  wire.find(SESSION_START_INFO) ? readMap(wire, 0) : {};
