/** Counts what a piece of work asks of WebGPU, at Dawn's own classes, so that no engine has to report on itself. */
import { loadDawn } from './dawn.ts';

/** The methods that add to each count, by their class. */
const COUNTED = {
  dispatches: ['GPUComputePassEncoder', 'dispatchWorkgroups', 'dispatchWorkgroupsIndirect'],
  submissions: ['GPUQueue', 'submit'],
  buffers: ['GPUDevice', 'createBuffer'],
  bindGroups: ['GPUDevice', 'createBindGroup'],
  pipelines: ['GPUDevice', 'createComputePipeline', 'createComputePipelineAsync'],
};

/** `bufferBytes` are those of the buffers that were created, whether or not they are still there. */
export type Calls = Record<keyof typeof COUNTED | 'bufferBytes', number>;

type Classes = Record<string, { prototype: Record<string, (...args: unknown[]) => unknown> }>;

/** The calls on every device of this process, until `work` has ended. */
export async function countCalls(work: () => Promise<unknown>): Promise<Calls> {
  const calls = { dispatches: 0, submissions: 0, buffers: 0, bufferBytes: 0, bindGroups: 0, pipelines: 0 };
  const restorers = Object.entries(COUNTED).flatMap(([count, [className, ...methods]]) =>
    methods.map((method) => {
      const { prototype } = (loadDawn().globals as Classes)[className];
      const original = prototype[method];
      prototype[method] = function (...args) {
        calls[count as keyof Calls]++;
        if (count === 'buffers') calls.bufferBytes += (args[0] as GPUBufferDescriptor).size;
        return original.apply(this, args);
      };
      return () => (prototype[method] = original);
    }),
  );
  try {
    await work();
    return calls;
  } finally {
    for (const restore of restorers) restore();
  }
}
