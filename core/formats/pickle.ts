/**
 * Reads a Python pickle as data. Where Python would import a name and call it, this only writes down the name and the
 * arguments, so nothing in a pickle is ever run.
 */
import { FormatFault, type Cursor } from './cursor.ts';

/** A state dict takes about 30 for each tensor. */
const MAX_OPERATIONS = 20_000_000;
const MAX_TEXT_BYTES = 1 << 16;

/** Lists, tuples and sets are arrays. Bytes, and texts too long to be names, are passed over and come as null. */
export type Pickled = null | boolean | number | string | Pickled[] | Dictionary | PythonName | Instance;
export type Dictionary = Map<Pickled, Pickled>;

export class PythonName {
  /** With its module, as in `collections.OrderedDict`. */
  readonly name: string;

  constructor(name: string) {
    this.name = name;
  }
}

/** The type of an `Instance` that stands for data outside the pickle. Its arguments are the persistent id. */
export const PERSISTENT = 'persistent id';

/** What Python would get by calling `type` with `args`, and then filling the result. */
export class Instance {
  readonly type: string;
  readonly args: Pickled[];
  state: Pickled = null;
  /** What it holds as a list or as a dictionary. */
  items?: Pickled[];
  entries?: Dictionary;

  constructor(type: Pickled, args: Pickled) {
    this.type = type instanceof PythonName ? type.name : type === PERSISTENT ? type : 'object';
    this.args = Array.isArray(args) ? args : [args];
  }
}

const malformed = () => new FormatFault('its pickle is damaged');

function append(target: Pickled, items: Pickled[]): void {
  const list = target instanceof Instance ? (target.items ??= []) : target;
  if (!Array.isArray(list)) throw malformed();
  for (const item of items) list.push(item);
}

function setEntries(target: Pickled, keysAndValues: Pickled[]): Pickled {
  const entries = target instanceof Instance ? (target.entries ??= new Map<Pickled, Pickled>()) : target;
  if (!(entries instanceof Map) || keysAndValues.length % 2 !== 0) throw malformed();
  for (let at = 0; at < keysAndValues.length; at += 2) entries.set(keysAndValues[at], keysAndValues[at + 1]);
  return target;
}

/** Reads one pickle, of any protocol, and leaves the cursor after it. `onPersistent` is told each persistent id. */
export function readPickle(cursor: Cursor, onPersistent?: (id: Pickled[]) => void): Pickled {
  const stack: Pickled[] = [];
  const marks: number[] = [];
  const memo = new Map<number, Pickled>();

  const push = (value: Pickled) => stack.push(value);
  function take(count: number): Pickled[] {
    if (!(count >= 0 && count <= stack.length)) throw malformed();
    return stack.splice(stack.length - count);
  }
  const takeMarked = () => take(stack.length - (marks.pop() ?? NaN));
  function top(): Pickled {
    if (stack.length === 0) throw malformed();
    return stack[stack.length - 1];
  }
  /** The items are taken before the target is looked at, since it lies under them. */
  const fill = (put: (target: Pickled, items: Pickled[]) => unknown, items: Pickled[]) => put(top(), items);
  function recall(key: number): Pickled {
    if (!memo.has(key)) throw malformed();
    return memo.get(key) as Pickled;
  }
  function line(): string {
    const start = cursor.position;
    while (cursor.unsigned(1) !== 0x0a);
    const length = cursor.position - start;
    cursor.position = start;
    return text(length)?.slice(0, -1) ?? '';
  }
  const passOver = (length: number) => (cursor.skip(length), null);
  const text = (length: number) =>
    length > MAX_TEXT_BYTES ? passOver(length) : cursor.bytes(length).toString();
  function integer(length: number): number | null {
    if (length > 16) return passOver(length);
    const digits = Buffer.from(cursor.bytes(length)).reverse().toString('hex');
    return Number(BigInt.asIntN(8 * length, BigInt(`0x0${digits}`)));
  }
  const call = ([type, args]: Pickled[]) => push(new Instance(type, args));
  function persistent(id: Pickled): void {
    const reference = new Instance(PERSISTENT, id);
    onPersistent?.(reference.args);
    push(reference);
  }
  const named = (parts: Pickled[]) =>
    new PythonName(parts.filter((part) => typeof part === 'string').join('.'));

  // prettier-ignore
  const operations: Record<string, (() => unknown) | undefined> = {
    // The protocol and frames
    '\x80': () => cursor.skip(1), '\x95': () => cursor.skip(8),
    // The stack and the memo
    '(': () => marks.push(stack.length), '0': () => take(1), '1': takeMarked, '2': () => push(top()),
    'p': () => memo.set(Number(line()), top()), 'q': () => memo.set(cursor.unsigned(1), top()),
    'r': () => memo.set(cursor.unsigned(4), top()), '\x94': () => memo.set(memo.size, top()),
    'g': () => push(recall(Number(line()))), 'h': () => push(recall(cursor.unsigned(1))), 'j': () => push(recall(cursor.unsigned(4))),
    // Constants and numbers
    'N': () => push(null), '\x88': () => push(true), '\x89': () => push(false),
    'I': () => push(parseInt(line())), 'L': () => push(parseInt(line())), 'F': () => push(Number(line())),
    'K': () => push(cursor.unsigned(1)), 'M': () => push(cursor.unsigned(2)), 'J': () => push(cursor.unsigned(4) | 0),
    '\x8a': () => push(integer(cursor.unsigned(1))), '\x8b': () => push(integer(cursor.unsigned(4))),
    'G': () => push(cursor.bytes(8).readDoubleBE()),
    // Texts, Python 2's among them, and bytes
    'V': () => push(line()), 'S': () => push(line().slice(1, -1)),
    '\x8c': () => push(text(cursor.unsigned(1))), 'X': () => push(text(cursor.unsigned(4))), '\x8d': () => push(text(cursor.unsigned(8))),
    'U': () => push(text(cursor.unsigned(1))), 'T': () => push(text(cursor.unsigned(4))),
    'C': () => push(passOver(cursor.unsigned(1))), 'B': () => push(passOver(cursor.unsigned(4))),
    '\x8e': () => push(passOver(cursor.unsigned(8))), '\x96': () => push(passOver(cursor.unsigned(8))),
    // Tuples, lists and sets
    ')': () => push([]), ']': () => push([]), '\x8f': () => push([]),
    '\x85': () => push(take(1)), '\x86': () => push(take(2)), '\x87': () => push(take(3)),
    't': () => push(takeMarked()), 'l': () => push(takeMarked()), '\x91': () => push(takeMarked()),
    'a': () => fill(append, take(1)), 'e': () => fill(append, takeMarked()), '\x90': () => fill(append, takeMarked()),
    // Dictionaries
    '}': () => push(new Map()), 'd': () => push(setEntries(new Map(), takeMarked())),
    's': () => fill(setEntries, take(2)), 'u': () => fill(setEntries, takeMarked()),
    // Names, calls and their state
    'c': () => push(named([line(), line()])), '\x93': () => push(named(take(2))),
    'R': () => call(take(2)), '\x81': () => call(take(2)), '\x92': () => call(take(3)),
    'i': () => call([named([line(), line()]), takeMarked()]),
    'o': () => { const [type, ...args] = takeMarked(); call([type, args]); },
    'b': () => fill((target, [state]) => target instanceof Instance && (target.state = state), take(1)),
    'P': () => persistent(line()), 'Q': () => persistent(take(1)[0]),
  };

  for (let count = 0; count < MAX_OPERATIONS; count++) {
    const code = String.fromCharCode(cursor.unsigned(1));
    if (code === '.') return top();
    const operation = operations[code];
    if (!operation) throw malformed();
    operation();
  }
  throw new FormatFault(
    'its pickle has more than 20 million operations, which is the most that Anneal reads',
  );
}
