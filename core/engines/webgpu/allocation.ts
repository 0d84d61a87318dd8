/** A model's buffers and bind groups on a device. Each is made when it is first needed, and kept. */
import type { Place, PlannedBuffer } from './compiler/graph.ts';
import type { Dispatch } from './compiler/plan.ts';
import { ALIGNMENT_BYTES } from './compiler/target.ts';
import { USAGE, type BoundDispatch, type BufferRange, type Device } from './device.ts';

/** Dawn hands a destroyed buffer's memory back in stages, and each waits for another submission to end. */
const FREEING_ROUNDS = 4;

export class Allocation {
  private readonly device: Device;
  private readonly buffers = new Map<PlannedBuffer, GPUBuffer>();
  private readonly bound = new Map<Dispatch[], { given: GPUBuffer; dispatches: BoundDispatch[] }>();

  constructor(device: Device) {
    this.device = device;
  }

  bufferOf(planned: PlannedBuffer): GPUBuffer {
    const buffer =
      this.buffers.get(planned) ??
      this.device.createBuffer(4 * planned.size, USAGE.storage | USAGE.copyFrom | USAGE.copyTo);
    this.buffers.set(planned, buffer);
    return buffer;
  }

  rangeOf({ buffer, offset, size }: Place): BufferRange {
    return { buffer: this.bufferOf(buffer), offset: 4 * offset, size: 4 * size };
  }

  write({ buffer, offset }: Place, values: Float32Array | Int32Array): void {
    this.device.gpu.queue.writeBuffer(
      this.bufferOf(buffer),
      4 * offset,
      values.buffer,
      values.byteOffset,
      values.byteLength,
    );
  }

  bind(planned: Dispatch[]): BoundDispatch[] {
    const known = this.bound.get(planned);
    if (known) return known.dispatches;
    const { device } = this;
    const numbers = new Uint32Array((planned.length * ALIGNMENT_BYTES) / 4);
    const given = device.createBuffer(numbers.byteLength, USAGE.uniform | USAGE.copyTo);
    const dispatches = planned.map((dispatch, index) => {
      const offset = index * ALIGNMENT_BYTES;
      numbers.set(dispatch.given, offset / 4);
      const { pipeline, layout } = device.pipelineOf(dispatch);
      const ranges = [
        { buffer: given, offset, size: 16 },
        ...dispatch.bindings.map(({ place }) => this.rangeOf(place)),
      ];
      const entries = ranges.map((resource, binding) => ({ binding, resource }));
      return {
        pipeline,
        bindGroup: device.gpu.createBindGroup({ layout, entries }),
        groups: dispatch.groups,
        work: dispatch.work,
      };
    });
    device.gpu.queue.writeBuffer(given, 0, numbers);
    this.bound.set(planned, { given, dispatches });
    return dispatches;
  }

  /** Work that has been submitted still ends. */
  async free(): Promise<void> {
    for (const buffer of this.buffers.values()) this.device.destroyBuffer(buffer);
    for (const { given } of this.bound.values()) this.device.destroyBuffer(given);
    this.buffers.clear();
    this.bound.clear();
    // A lost device has nothing left to give back.
    for (let round = 0; round < FREEING_ROUNDS; round++) await this.device.finish().catch(() => {});
  }
}
