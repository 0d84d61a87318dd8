/**
 * Runs a graph through the binding of `@tensorflow/tfjs-node-gpu`, compiled against the native runtime. A step
 * is one call, so the package's JavaScript layer of eager kernels is not loaded.
 */
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { remove, writeFlushed } from '../../system/files.ts';
import type { Graph, GraphTensor } from './graph.ts';

export interface Binding {
  TF_Version: string;
  TF_FLOAT: number;
  TF_INT32: number;
  createTensor(shape: number[], dtype: number, values: Float32Array | Int32Array): number;
  deleteTensor(id: number): void;
  tensorDataSync(id: number): Float32Array;
  loadSavedModel(folder: string, tags: string): number;
  deleteSavedModel(id: number): void;
  runSavedModel(id: number, tensors: number[], inputs: string, outputs: string): { id: number }[];
  isUsingGpuDevice(): boolean;
  getNumOfTensors(): number;
}

/** A tensor that TensorFlow holds, by id. Its owner must free it. */
export type TensorHandle = number;
export interface HostTensor {
  shape: number[];
  values: Float32Array | Int32Array;
}
export type Feed = [GraphTensor, TensorHandle | HostTensor];

const TAG = 'serve';

export class Session {
  private readonly binding: Binding;
  private readonly id: number;

  constructor(binding: Binding, graph: Graph) {
    this.binding = binding;
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'anneal-graph-'));
    try {
      writeFlushed(path.join(folder, 'saved_model.pbtxt'), [graph.toSavedModel(TAG)]);
      this.id = binding.loadSavedModel(folder, TAG);
    } finally {
      remove(folder);
    }
  }

  hold({ shape, values }: HostTensor): TensorHandle {
    // TensorFlow adopts memory that is aligned to 64 bytes, and may later release it from one of its own
    // threads, where the binding's call into Node would crash. Off by one element, it always copies.
    const isFloat = values instanceof Float32Array;
    const misaligned = new (isFloat ? Float32Array : Int32Array)(values.length + 1).subarray(1);
    misaligned.set(values);
    return this.binding.createTensor(
      shape,
      isFloat ? this.binding.TF_FLOAT : this.binding.TF_INT32,
      misaligned,
    );
  }

  free(tensors: TensorHandle[]): void {
    for (const tensor of tensors) this.binding.deleteTensor(tensor);
  }

  /** Copies a tensor's values out, and frees it. */
  take(tensor: TensorHandle): Float32Array {
    try {
      return this.binding.tensorDataSync(tensor);
    } finally {
      this.free([tensor]);
    }
  }

  runToHandles(feeds: Feed[], fetches: GraphTensor[]): TensorHandle[] {
    const temporary: TensorHandle[] = [];
    const names = (tensors: GraphTensor[]) => tensors.map(({ ref }) => ref).join(',');
    try {
      const tensors = feeds.map(([, value]) => {
        if (typeof value === 'number') return value;
        temporary.push(this.hold(value));
        return temporary[temporary.length - 1];
      });
      const inputs = names(feeds.map(([tensor]) => tensor));
      return this.binding.runSavedModel(this.id, tensors, inputs, names(fetches)).map(({ id }) => id);
    } finally {
      this.free(temporary);
    }
  }

  run(feeds: Feed[], fetches: GraphTensor[]): Float32Array[] {
    return this.runToHandles(feeds, fetches).map((tensor) => this.take(tensor));
  }

  close(): void {
    this.binding.deleteSavedModel(this.id);
  }
}
