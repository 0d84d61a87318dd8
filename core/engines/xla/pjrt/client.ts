/** A PJRT plugin's first device: its buffers, and the programs compiled for it. Nothing here is particular to a vendor. */
import {
  bytesAt,
  namedTextsAt,
  namedValues,
  PjrtError,
  withLength,
  struct,
  textAt,
  words,
  wordsAt,
  type Handle,
  type Options,
  type PjrtApi,
} from './api.ts';
import { compileOptions, type CompilerFlags } from './compile-options.ts';

/** `PJRT_Buffer_Type` */
const [S32, F32] = [4, 11];
/** `PJRT_HostBufferSemantics`: the plugin has copied the data when the call returns. */
const COPIED_DURING_CALL = 0;

export interface Compiled {
  /** For `Client.load`, in this process or another. */
  bytes: Uint8Array;
  /** The device's memory that a call needs besides its arguments, by the compiler's count. */
  workingBytes: number;
}

const programOf = (text: string) => struct(...withLength(text), ...withLength('mlir'));

function workingBytes(api: PjrtApi, executable: Handle): number {
  const [, , , outputs, aliased, temporary] = api.call('Executable_GetCompiledMemoryStats', executable);
  return Number(temporary + outputs - aliased);
}

/** Compiles for a device that need not be here, and returns the program's `workingBytes`. */
export async function measureWithoutDevice(
  api: PjrtApi,
  platform: string,
  device: Options,
  text: string,
  flags: CompilerFlags,
): Promise<number> {
  const topology = api.call('TopologyDescription_Create', ...withLength(platform), ...namedValues(device))[4];
  try {
    const executable = (
      await api.callAsync('Compile', topology, programOf(text), ...withLength(compileOptions(flags)))
    )[5];
    const bytes = workingBytes(api, executable);
    api.call('Executable_Destroy', executable);
    return bytes;
  } finally {
    api.call('TopologyDescription_Destroy', topology);
  }
}

export class Client {
  /** Such as `cpu`, `cuda` or `rocm`. */
  readonly platform: string;
  readonly platformVersion: string;
  /** The device's model. */
  readonly kind: string;
  readonly attributes: Record<string, string>;
  /** For finding leaks. */
  liveBuffers = 0;

  private readonly api: PjrtApi;
  private readonly handle: Handle;
  private readonly device: Handle;

  constructor(api: PjrtApi, options: Options) {
    this.api = api;
    this.handle = api.call('Client_Create', ...namedValues(options))[6];
    const [, devices, count] = api.call('Client_AddressableDevices', this.handle);
    if (!count) throw new Error('it finds no device');
    [this.device] = wordsAt(devices, 1);
    const text = ([, address, length]: BigUint64Array) => textAt(address, length);
    const description = api.call('Device_GetDescription', this.device)[1];
    const [, attributeCount, attributes] = api.call('DeviceDescription_Attributes', description);
    this.platform = text(api.call('Client_PlatformName', this.handle));
    this.platformVersion = text(api.call('Client_PlatformVersion', this.handle));
    this.kind = text(api.call('DeviceDescription_Kind', description));
    this.attributes = namedTextsAt(attributes, attributeCount);
  }

  /** The most that this client may allocate; null where the plugin does not tell, as on a CPU. */
  memoryLimit(): number | null {
    try {
      const [limit, isSet] = this.api.call('Device_MemoryStats', this.device).subarray(8);
      return isSet & 1n ? Number(limit) : null;
    } catch (error) {
      if (error instanceof PjrtError) return null;
      throw error;
    }
  }

  async compile(text: string, flags: CompilerFlags): Promise<Compiled> {
    const { api } = this;
    const loaded = (
      await api.callAsync(
        'Client_Compile',
        this.handle,
        programOf(text),
        ...withLength(compileOptions(flags)),
      )
    )[4];
    const executable = api.call('LoadedExecutable_GetExecutable', loaded)[1];
    try {
      const [, address, length, serialized, deleter] = api.call('Executable_Serialize', executable);
      const bytes = bytesAt(address, length);
      api.release(deleter, serialized);
      return { bytes, workingBytes: workingBytes(api, executable) };
    } finally {
      api.call('Executable_Destroy', executable);
      this.unload(loaded);
    }
  }

  async load({ bytes }: Compiled): Promise<Handle> {
    return (await this.api.callAsync('Executable_DeserializeAndLoad', this.handle, ...withLength(bytes)))[3];
  }

  unload(executable: Handle): void {
    this.api.call('LoadedExecutable_Destroy', executable);
  }

  upload(values: Float32Array | Int32Array, shape: number[]): Handle {
    const type = values instanceof Float32Array ? F32 : S32;
    const fields = [
      this.handle,
      values,
      type,
      words(shape),
      shape.length,
      0,
      0,
      COPIED_DURING_CALL,
      this.device,
    ];
    const [copied, buffer] = this.api.call('Client_BufferFromHostBuffer', ...fields).subarray(11);
    this.api.call('Event_Destroy', copied);
    this.liveBuffers++;
    return buffer;
  }

  /** Returns at once, with buffers that the device is yet to fill. An input that is updated in place is used up. */
  execute(executable: Handle, inputs: Handle[], outputCount: number): Handle[] {
    const outputs = words([], outputCount);
    const [options, devices] = [struct(), 1];
    this.api.call(
      'LoadedExecutable_Execute',
      executable,
      options,
      words([words(inputs)]),
      devices,
      inputs.length,
      words([outputs]),
    );
    this.liveBuffers += outputCount;
    return [...outputs];
  }

  /** Waits for the device, and so reports any failure of the work that led to this buffer. */
  async download(buffer: Handle, size: number): Promise<Float32Array> {
    const values = new Float32Array(new ArrayBuffer(4 * size));
    const arrived = this.api.call('Buffer_ToHostBuffer', buffer, 0, values, values.byteLength)[4];
    try {
      await this.api.callAsync('Event_Await', arrived);
    } finally {
      this.api.call('Event_Destroy', arrived);
    }
    return values;
  }

  /** The memory goes once the device has finished with it. */
  free(buffers: Handle[]): void {
    this.liveBuffers -= buffers.length;
    this.api.callOnEach('Buffer_Destroy', buffers);
  }

  close(): void {
    this.api.call('Client_Destroy', this.handle);
  }
}
