/** TensorBoard's event files (tensorflow/core/util/event.proto and framework/summary.proto). */
import { crc32c } from '../../formats/crc32c.ts';
import {
  BYTES,
  fieldKey,
  FIXED32,
  FIXED64,
  MalformedMessage,
  VARINT,
  type Wire,
} from '../../formats/protobuf.ts';
import { parsePythonJson } from '../../formats/python-json.ts';
import { readRecords, type RecordVisitor } from '../../formats/tfrecord.ts';
import { readHparams } from './hparams-plugin.ts';
import { shortenEvent, SUMMARY } from './large-event.ts';
import { MAX_SERIES, type LogReader, type LogSink } from './reader.ts';
import { scalarOfTensor, textOfTensor } from './tensor-proto.ts';
import { addSetting, noNumber } from './values.ts';

// Event
const WALL_TIME = fieldKey(1, FIXED64);
const STEP = fieldKey(2, VARINT);
const SESSION_LOG = fieldKey(7, BYTES);
// SessionLog
const STATUS = fieldKey(1, VARINT);
const STATUS_START = 1;
// Summary, and its Value
const VALUE = fieldKey(1, BYTES);
const TAG = fieldKey(1, BYTES);
const SIMPLE_VALUE = fieldKey(2, FIXED32);
const NODE_NAME = fieldKey(7, BYTES);
const TENSOR = fieldKey(8, BYTES);
const METADATA = fieldKey(9, BYTES);
// SummaryMetadata, and its PluginData
const PLUGIN_DATA = fieldKey(1, BYTES);
const DATA_CLASS = fieldKey(4, VARINT);
const DATA_CLASS_SCALAR = 1;
const PLUGIN_NAME = fieldKey(1, BYTES);
const PLUGIN_CONTENT = fieldKey(2, BYTES);

const MAX_TAGS = 5 * MAX_SERIES;
const MAX_TAG_BYTES = 1 << 10;

/** The texts in which transformers' Trainer logs its settings as JSON, with the prefix that those get. */
const SETTING_TEXTS = new Map([
  ['args/text_summary', ''],
  ['model_config/text_summary', 'model_config'],
]);

/** What the tensors of a tag hold. Some writers say so only in the tag's first record. */
type Kind = 'scalar' | 'hparams' | 'other';

interface State {
  kinds: [tag: string, kind: Kind][];
  /** The last damage that was noted. */
  damagedAt?: number;
}

interface Tag {
  name: string;
  bytes: Uint8Array;
  kind?: Kind;
}

function kindOfMetadata(wire: Wire): Kind | undefined {
  const { start, at } = wire;
  if (wire.find(DATA_CLASS) && wire.integer() === DATA_CLASS_SCALAR) return 'scalar';
  if (!wire.select(start, at).find(PLUGIN_DATA) || !wire.find(PLUGIN_NAME)) return undefined;
  const plugin = wire.text();
  return plugin === 'scalars' ? 'scalar' : plugin === 'hparams' ? plugin : 'other';
}

class EventVisitor implements RecordVisitor {
  readonly kinds: Map<string, Kind>;
  damagedAt?: number;
  readonly shorten = shortenEvent;
  private readonly sink: LogSink;
  /** By a hash of their bytes, so that a tag is decoded once. */
  private readonly tags = new Map<number, Tag>();
  private position = 0;
  private step = 0;
  private time = NaN;

  constructor(sink: LogSink, state?: State) {
    this.sink = sink;
    this.kinds = new Map(state?.kinds);
    this.damagedAt = state?.damagedAt;
  }

  damaged(position: number, isLast: boolean): void {
    if (position === this.damagedAt) return;
    this.damagedAt = position;
    this.sink.fault(
      isLast ? 'the last record is cut off or damaged' : 'a record is damaged',
      `byte ${position}`,
    );
  }

  visit(wire: Wire, position: number): void {
    this.position = position;
    try {
      this.readEvent(wire);
    } catch (error) {
      if (!(error instanceof MalformedMessage)) throw error;
      this.sink.fault('a record is not an event', `byte ${position}`);
    }
  }

  private readEvent(wire: Wire): void {
    let content = 0;
    let start = 0;
    let stop = 0;
    this.step = 0;
    this.time = NaN;
    for (const end = wire.enter(); wire.at < end;) {
      const key = wire.next(end);
      if (key === WALL_TIME) this.time = wire.double();
      else if (key === STEP) this.step = wire.integer();
      else if (key === SUMMARY || key === SESSION_LOG) {
        content = key;
        start = wire.start;
        stop = wire.at;
      }
    }
    if (content === SUMMARY)
      for (wire.at = start; wire.at < stop;) {
        if (wire.next(stop) !== VALUE) continue;
        const after = wire.at;
        this.readValue(wire);
        wire.at = after;
      }
    else if (content && wire.select(start, stop).find(STATUS) && wire.integer() === STATUS_START)
      this.sink.restart(this.step);
  }

  private readValue(wire: Wire): void {
    let tag: Tag | undefined;
    let simple = NaN;
    let isSimple = false;
    let tensorStart = 0;
    let tensorEnd = 0;
    let metadataStart = 0;
    let metadataEnd = 0;
    for (const end = wire.enter(); wire.at < end;) {
      const key = wire.next(end);
      if (key === TAG || (key === NODE_NAME && !tag)) tag = this.tagOf(wire);
      else if (key === SIMPLE_VALUE) {
        simple = wire.float();
        isSimple = true;
      } else if (key === TENSOR) {
        tensorStart = wire.start;
        tensorEnd = wire.at;
      } else if (key === METADATA) {
        metadataStart = wire.start;
        metadataEnd = wire.at;
      }
    }
    if (!tag) return;
    if (isSimple) return this.add(tag.name, simple);
    if (!tag.kind && metadataEnd > 0) {
      tag.kind = kindOfMetadata(wire.select(metadataStart, metadataEnd));
      if (tag.kind && this.kinds.size < MAX_TAGS) this.kinds.set(tag.name, tag.kind);
    }
    if (tag.kind === 'hparams') {
      if (wire.select(metadataStart, metadataEnd).find(PLUGIN_DATA) && wire.find(PLUGIN_CONTENT))
        addSetting(this.sink, '', readHparams(wire));
    } else if (tensorEnd > 0) this.readTensor(wire.select(tensorStart, tensorEnd), tag);
  }

  private readTensor(wire: Wire, { name, kind }: Tag): void {
    if (kind === 'other') {
      const prefix = SETTING_TEXTS.get(name);
      if (prefix !== undefined) addSetting(this.sink, prefix, parsePythonJson(textOfTensor(wire) ?? ''));
      return;
    }
    const value = scalarOfTensor(wire);
    if (value !== undefined) this.add(name, value);
    else if (kind === 'scalar') this.sink.fault(noNumber(name), `byte ${this.position}`);
  }

  private add(name: string, value: number): void {
    // Lightning logs this only so that TensorBoard lists the run's hyperparameters.
    if (value !== -1 || name !== 'hp_metric') this.sink.add(name, this.step, value, this.time);
  }

  private tagOf(wire: Wire): Tag {
    const { bytes, start, at } = wire;
    const hash = crc32c(wire.view, start, at) >> 2;
    const known = this.tags.get(hash);
    if (known?.bytes.length === at - start) {
      let same = 0;
      while (start + same < at && known.bytes[same] === bytes[start + same]) same++;
      if (start + same === at) return known;
    }
    // A name so long is past the limit with or without the rest.
    const kept = bytes.subarray(start, Math.min(at, start + MAX_TAG_BYTES));
    const name = kept.toString();
    const tag = { name, bytes: new Uint8Array(kept), kind: this.kinds.get(name) };
    if (this.tags.size < MAX_TAGS) this.tags.set(hash, tag);
    return tag;
  }
}

export const tensorboardReader: LogReader<State> = {
  format: 'tensorboard',
  read({ file, offset, state, isFinished }, sink) {
    const visitor = new EventVisitor(sink, state);
    const end = readRecords(file, offset, isFinished, visitor);
    return { offset: end, state: { kinds: [...visitor.kinds], damagedAt: visitor.damagedAt } };
  },
};
