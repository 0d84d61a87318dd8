/** A WebGPU adapter as plain data, for processes that do not load Dawn. */
import { z } from 'zod';

export const adapterSchema = z.object({
  /** As its driver names it. */
  name: z.string(),
  /** In Dawn's words, such as `amd` or `apple`. */
  vendor: z.string(),
  /** With its version. */
  driver: z.string(),
  /** A driver that computes on the CPU: SwiftShader, llvmpipe or WARP. */
  software: z.boolean(),
  f16: z.boolean(),
  subgroups: z.boolean(),
});
export type Adapter = z.infer<typeof adapterSchema>;

/** Why there is no adapter to use. `reason` completes a sentence. */
export interface AdapterLack {
  reason: string;
  remedy: string;
}

export interface AdapterSearch {
  /** The fastest first. Two cards of one model are two entries. */
  adapters: Adapter[];
  /** Why Dawn could not list any. */
  fault: AdapterLack | null;
}
