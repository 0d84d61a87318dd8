/**
 * PJRT, XLA's C interface (`pjrt_c_api.h`), called through koffi. A plugin gives a table of functions. Each takes one
 * struct, which starts with its own size and an extension pointer, and whose fields each fill an 8-byte word.
 */
import { createRequire } from 'node:module';
import type * as Koffi from 'koffi';
import { appPath } from '../../../system/paths.ts';

/** Their places in the table, which only ever grows at its end. */
// prettier-ignore
const FUNCTIONS = {
  Error_Destroy: 0, Error_Message: 1, Error_GetCode: 2, Plugin_Initialize: 3, Event_Destroy: 5, Event_Await: 8,
  Client_Create: 10, Client_Destroy: 11, Client_PlatformName: 12, Client_PlatformVersion: 14,
  Client_AddressableDevices: 16, Client_Compile: 20, Client_BufferFromHostBuffer: 22,
  DeviceDescription_Attributes: 25, DeviceDescription_Kind: 26, Device_GetDescription: 29, Device_MemoryStats: 34,
  Executable_Destroy: 40, Executable_Serialize: 49, LoadedExecutable_Destroy: 50, LoadedExecutable_GetExecutable: 51,
  LoadedExecutable_Execute: 55, Executable_DeserializeAndLoad: 56, Buffer_Destroy: 58, Buffer_ToHostBuffer: 70,
  TopologyDescription_Create: 82, TopologyDescription_Destroy: 83, Compile: 89, Executable_GetCompiledMemoryStats: 96,
};
type FunctionName = keyof typeof FUNCTIONS;

/** Before the functions: the table's size, an extension pointer, and a struct of three words that ends in the version. */
const TABLE_START = 5;
/** Of every struct. A plugin refuses one that is shorter than its own, and takes zeros for fields that we do not know. */
const STRUCT_WORDS = 40;
/** koffi runs a call on a stack of its own, and XLA's compiler needs a deep one. This is koffi's most. */
const STACK_BYTES = 16 * 2 ** 20;

/** The address of something that the plugin owns. */
export type Handle = bigint;
/** An array is passed as its address. */
export type Field = number | bigint | ArrayBufferView;

export class PjrtError extends Error {
  /** Whether the status is RESOURCE_EXHAUSTED. */
  readonly exhausted: boolean;

  constructor(message: string, status: number) {
    super(message);
    this.exhausted = status === 8;
  }
}

let loaded: typeof Koffi | undefined;

/** A native addon, so it is loaded from the app's own files and never bundled. */
function koffi(): typeof Koffi {
  if (loaded) return loaded;
  loaded = createRequire(import.meta.url)(appPath('dist', 'koffi', 'index.cjs')) as typeof Koffi;
  loaded.config({ sync_stack_size: STACK_BYTES, async_stack_size: STACK_BYTES, resident_async_pools: 16 });
  return loaded;
}

/** The arrays that an array of words points at. They must live as long as it does. */
const pointedAt = new WeakMap<BigUint64Array, Field[]>();

/** Over an explicit buffer: V8 keeps a small typed array inside its heap, where it can move. */
export function words(fields: Field[], count = Math.max(1, fields.length)): BigUint64Array {
  const array = new BigUint64Array(new ArrayBuffer(8 * count));
  fields.forEach((field, index) => {
    array[index] =
      typeof field === 'object' ? koffi().address(field.buffer) + BigInt(field.byteOffset) : BigInt(field);
  });
  pointedAt.set(array, fields);
  return array;
}

export const struct = (...fields: Field[]): BigUint64Array =>
  words([8 * STRUCT_WORDS, 0, ...fields], STRUCT_WORDS);

/** Text or bytes as the two fields that PJRT takes them in. */
export function withLength(content: string | Uint8Array): [Uint8Array, number] {
  const bytes = typeof content === 'string' ? Buffer.from(content) : content;
  return [bytes, bytes.length];
}

export const bytesAt = (address: bigint, length: bigint | number): Buffer =>
  length ? Buffer.from(koffi().view(address, Number(length)).slice(0)) : Buffer.alloc(0);

export const textAt = (address: bigint, length: bigint): string => bytesAt(address, length).toString();

export const wordsAt = (address: bigint, count: bigint | number): BigUint64Array =>
  count
    ? new BigUint64Array(
        koffi()
          .view(address, 8 * Number(count))
          .slice(0),
      )
    : new BigUint64Array(0);

/** A `PJRT_NamedValue` is its size, an extension, the name and its length, the type, the value and its length. */
const NAMED_VALUE = { words: 7, string: 0, float: 3, bool: 4 };
export type Options = Record<string, string | number | boolean>;

/** As the two fields that PJRT takes them in. Numbers are floats. */
export function namedValues(options: Options): [BigUint64Array, number] {
  const typed = (value: Options[string]): Field[] => {
    if (typeof value === 'string') return [NAMED_VALUE.string, ...withLength(value)];
    if (typeof value === 'boolean') return [NAMED_VALUE.bool, Number(value), 1];
    return [NAMED_VALUE.float, new Uint32Array(Float32Array.of(value).buffer)[0], 1];
  };
  const entries = Object.entries(options);
  const fields = entries.flatMap(([name, value]) => [
    8 * NAMED_VALUE.words,
    0,
    ...withLength(name),
    ...typed(value),
  ]);
  return [words(fields), entries.length];
}

/** Those of the named values at `address` that are text. */
export function namedTextsAt(address: bigint, count: bigint): Record<string, string> {
  const all = wordsAt(address, NAMED_VALUE.words * Number(count));
  const texts: Record<string, string> = {};
  for (let at = 0; at < all.length; at += NAMED_VALUE.words) {
    const [, , name, nameLength, type, value, length] = all.subarray(at);
    if (Number(BigInt.asUintN(32, type)) === NAMED_VALUE.string)
      texts[textAt(name, nameLength)] = textAt(value, length);
  }
  return texts;
}

type Callable = ((args: BigUint64Array | bigint) => bigint | null) & {
  async(args: BigUint64Array, done: (error: unknown, result: bigint | null) => void): void;
};

export class PjrtApi {
  readonly version: { major: number; minor: number };
  private readonly table: bigint;
  private readonly signature = koffi().proto('void *', ['void *']);
  private readonly functions = new Map<FunctionName, Callable>();
  /** koffi unloads a library that nothing refers to. */
  private readonly library: ReturnType<typeof Koffi.load>;

  constructor(file: string) {
    this.library = koffi().load(file);
    this.table = this.library.func('void *GetPjrtApi()')() as bigint;
    const version = wordsAt(this.table, TABLE_START)[TABLE_START - 1];
    this.version = { major: Number(BigInt.asUintN(32, version)), minor: Number(version >> 32n) };
  }

  private callable(address: bigint): Callable {
    return koffi().decode(address, this.signature) as Callable;
  }

  private named(name: FunctionName): Callable {
    if (!this.functions.has(name))
      this.functions.set(
        name,
        this.callable(wordsAt(this.table + BigInt(8 * (TABLE_START + FUNCTIONS[name])), 1)[0]),
      );
    return this.functions.get(name) as Callable;
  }

  private takeError(error: Handle): PjrtError {
    const [message, code] = [struct(error), struct(error)];
    this.named('Error_Message')(message);
    this.named('Error_GetCode')(code);
    const taken = new PjrtError(textAt(message[3], message[4]), Number(BigInt.asUintN(32, code[3])));
    this.named('Error_Destroy')(struct(error));
    return taken;
  }

  /** Returns the struct's fields after the call, with its outputs filled in. Those that are left out are zero. */
  call(name: FunctionName, ...fields: Field[]): BigUint64Array {
    const args = struct(...fields);
    const error = this.named(name)(args);
    if (error) throw this.takeError(error);
    return args.subarray(2);
  }

  /** The same on another thread, for calls that take long. */
  callAsync(name: FunctionName, ...fields: Field[]): Promise<BigUint64Array> {
    const args = struct(...fields);
    return new Promise((resolve, reject) =>
      this.named(name).async(args, (failed, error) => {
        if (failed || error) reject(error ? this.takeError(error) : (failed as Error));
        else resolve(args.subarray(2));
      }),
    );
  }

  /** For each of `handles`, a function whose struct holds nothing else. A step frees hundreds of buffers this way. */
  callOnEach(name: FunctionName, handles: Iterable<Handle>): void {
    const [callee, args] = [this.named(name), struct()];
    for (const handle of handles) {
      args[2] = handle;
      const error = callee(args);
      if (error) throw this.takeError(error);
    }
  }

  /** Calls a function that the plugin has handed out to free `handle`. */
  release(deleter: bigint, handle: Handle): void {
    this.callable(deleter)(handle);
  }
}
