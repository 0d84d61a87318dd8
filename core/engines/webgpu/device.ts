/** An open WebGPU device: its pipelines, its queue and its errors. Calls take effect in order, and none waits for the GPU. */
import { sum } from 'd3-array';
import { failure, type AnnealError } from '../../system/errors.ts';
import { inSubmissions, type Dispatch } from './compiler/plan.ts';
import { powerOfTwo } from './compiler/wgsl.ts';

/** WebGPU's flags. Dawn does not make them global. */
export const USAGE = { mapRead: 1, copyFrom: 4, copyTo: 8, uniform: 64, storage: 128 };
const [COMPUTE_STAGE, MAP_FOR_READING] = [4, 1];

/**
 * Results are read through buffers that the host can map. Those for a step's few numbers are made at the start, one for
 * each step that can be in flight. Of other sizes one is kept, up to `keptBytes`.
 */
const READBACK = { smallBytes: 256, smallCount: 12, keptBytes: 2 ** 22 };

export interface Pipeline {
  pipeline: GPUComputePipeline;
  layout: GPUBindGroupLayout;
}

export interface BoundDispatch extends Pick<Dispatch, 'groups' | 'work'> {
  pipeline: GPUComputePipeline;
  bindGroup: GPUBindGroup;
}

export type BufferRange = Required<GPUBufferBinding>;

export interface Submission {
  /** Set to zeros first. */
  cleared?: GPUBuffer[];
  dispatches?: BoundDispatch[];
  /** Read last. */
  read?: BufferRange[];
}

const outOfMemory = (): AnnealError =>
  failure(
    'out-of-memory',
    'The GPU has too little free memory for the model.',
    'Close other programs that use the GPU, and try again: a run resumes from its last checkpoint. Or start anew with a lower {setting:microBatch}, {setting:nEmbd} or {setting:blockSize}.',
  );

export const firstLine = (text: string) => text.trim().split('\n')[0].replace(/\.$/, '');

export class Device {
  readonly gpu: GPUDevice;
  /** Those that have been made and not destroyed, but for idle ones for reading. */
  liveBuffers = 0;
  private readonly pipelines = new Map<string, Pipeline>();
  private readonly idle: GPUBuffer[] = [];
  private loss: GPUDeviceLostInfo | undefined;

  constructor(gpu: GPUDevice) {
    this.gpu = gpu;
    void gpu.lost.then((info) => (this.loss = info));
    while (this.idle.length < READBACK.smallCount) this.idle.push(this.newReadback(READBACK.smallBytes));
  }

  createBuffer(size: number, usage: number): GPUBuffer {
    this.liveBuffers++;
    return this.gpu.createBuffer({ size, usage });
  }

  destroyBuffer(buffer: GPUBuffer): void {
    this.liveBuffers--;
    buffer.destroy();
  }

  /** Compiles it now, unless `compile` has. */
  pipelineOf(dispatch: Dispatch): Pipeline {
    const known = this.pipelines.get(dispatch.code);
    if (known) return known;
    const { layout, descriptor } = this.describe(dispatch);
    const made = { layout, pipeline: this.gpu.createComputePipeline(descriptor) };
    this.pipelines.set(dispatch.code, made);
    return made;
  }

  /** On several threads. */
  async compile(dispatches: Dispatch[]): Promise<void> {
    const missing = new Map(
      dispatches.filter(({ code }) => !this.pipelines.has(code)).map((each) => [each.code, each]),
    );
    const compileOne = async (dispatch: Dispatch) => {
      const { layout, descriptor } = this.describe(dispatch);
      this.pipelines.set(dispatch.code, {
        layout,
        pipeline: await this.gpu.createComputePipelineAsync(descriptor),
      });
    };
    await this.checked(() => Promise.all([...missing.values()].map(compileOne)));
  }

  /** In one submission, unless that would take too long. It answers with what it has read. */
  async submit({ cleared = [], dispatches = [], read = [] }: Submission): Promise<Float32Array[]> {
    const bytes = sum(read, ({ size }) => size);
    const readback = bytes > 0 ? this.takeReadback(bytes) : undefined;
    const parts = inSubmissions(dispatches);
    for (const part of parts) {
      const encoder = this.gpu.createCommandEncoder();
      if (part === parts[0]) for (const buffer of cleared) encoder.clearBuffer(buffer);
      const pass = encoder.beginComputePass();
      for (const { pipeline, bindGroup, groups } of part) {
        pass.setPipeline(pipeline);
        pass.setBindGroup(0, bindGroup);
        pass.dispatchWorkgroups(groups);
      }
      pass.end();
      let at = 0;
      for (const { buffer, offset, size } of part === parts.at(-1) ? read : []) {
        encoder.copyBufferToBuffer(buffer, offset, readback as GPUBuffer, at, size);
        at += size;
      }
      this.gpu.queue.submit([encoder.finish()]);
    }
    return readback ? this.download(readback, read, bytes) : [];
  }

  /** Submits what has been written, and waits until the GPU has done all. */
  async finish(): Promise<void> {
    await Promise.all([this.submit({}), this.gpu.queue.onSubmittedWorkDone()]);
  }

  /**
   * WebGPU throws nothing: it skips the work, and leaves old numbers to be read. So whatever calls it goes through here,
   * and must have made all its calls by the time that it first waits.
   */
  async checked<Result>(work: () => Promise<Result> | Result): Promise<Result> {
    const kinds = ['out-of-memory', 'internal', 'validation'] as const;
    for (const kind of kinds.toReversed()) this.gpu.pushErrorScope(kind);
    const started = new Promise<Result>((resolve) => resolve(work()));
    const errors = Promise.all(kinds.map(() => this.gpu.popErrorScope()));
    await Promise.allSettled([started, errors]);
    if (this.loss) throw this.lossFailure(this.loss);
    const [memory, ...others] = await errors;
    if (memory) throw outOfMemory();
    const other = others.find(Boolean);
    if (other) throw new Error(`WebGPU: ${other.message}`);
    return started;
  }

  private lossFailure({ message }: GPUDeviceLostInfo): AnnealError {
    // Drivers lose the device when memory runs out in the middle of its work.
    if (/out.?of.?(device.|host.)?memory/i.test(message)) return outOfMemory();
    return failure(
      'device-failed',
      `The GPU was lost while it computed${message.trim() && ` (${firstLine(message)})`}.`,
      'That happens when its driver is reset or updated, or the machine sleeps. Try again: a run resumes from its last checkpoint, which is intact.',
    );
  }

  private describe({ name, code, bindings }: Dispatch) {
    const types = [
      'uniform' as const,
      ...bindings.map(
        ({ isWritable }) => (isWritable ? 'storage' : 'read-only-storage') as GPUBufferBindingType,
      ),
    ];
    const layout = this.gpu.createBindGroupLayout({
      entries: types.map((type, binding) => ({ binding, visibility: COMPUTE_STAGE, buffer: { type } })),
    });
    const descriptor: GPUComputePipelineDescriptor = {
      label: name,
      layout: this.gpu.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module: this.gpu.createShaderModule({ label: name, code }) },
    };
    return { layout, descriptor };
  }

  private newReadback(size: number): GPUBuffer {
    return this.gpu.createBuffer({ size, usage: USAGE.mapRead | USAGE.copyTo });
  }

  private takeReadback(bytes: number): GPUBuffer {
    const size = bytes > READBACK.keptBytes ? bytes : Math.max(READBACK.smallBytes, powerOfTwo(bytes));
    const index = this.idle.findIndex((buffer) => buffer.size === size);
    this.liveBuffers++;
    return index < 0 ? this.newReadback(size) : this.idle.splice(index, 1)[0];
  }

  private async download(readback: GPUBuffer, ranges: BufferRange[], bytes: number): Promise<Float32Array[]> {
    try {
      await readback.mapAsync(MAP_FOR_READING, 0, bytes);
    } catch (error) {
      this.destroyBuffer(readback);
      throw error;
    }
    const mapped = readback.getMappedRange(0, bytes);
    let at = 0;
    const results = ranges.map(({ size }) => new Float32Array(mapped.slice(at, (at += size))));
    readback.unmap();
    const most =
      readback.size === READBACK.smallBytes
        ? READBACK.smallCount
        : Number(readback.size <= READBACK.keptBytes);
    this.liveBuffers--;
    if (this.idle.filter(({ size }) => size === readback.size).length < most) this.idle.push(readback);
    else readback.destroy();
    return results;
  }
}
