/** An engine and a device once chosen, as a job stores them. */
import { z } from 'zod';
import { adapterSchema, type Adapter } from './adapter.ts';
import { ENGINE_NAMES, type Device, type EngineName } from './names.ts';

export interface EngineChoice {
  name: EngineName;
  /** The name of the runtime whose Node computes; null if any Node will do. */
  runtime: string | null;
  /** The path of the user's own PJRT plugin. */
  plugin?: string;
  /** Null for the CPU. On a server the UUID is empty, since the card is chosen as each attempt starts. */
  gpu: { uuid: string; name: string } | null;
  /** The WebGPU engine's. A software one counts as the CPU. */
  adapter?: Adapter;
}

export const engineChoiceSchema = z
  .object({
    name: z.enum(ENGINE_NAMES).optional(),
    runtime: z
      .string()
      .regex(/^\w[\w.-]*$/)
      .nullable(),
    plugin: z.string().optional(),
    gpu: z.object({ uuid: z.string(), name: z.string() }).nullable(),
    adapter: adapterSchema.optional(),
  })
  // Records with no name are from when there were two engines, of which one had a runtime.
  .transform((stored): EngineChoice => ({
    ...stored,
    name: stored.name ?? (stored.runtime ? 'native' : 'portable'),
  }))
  .refine(({ name, adapter }) => (name === 'webgpu') === (adapter !== undefined));

/** It needs nothing installed. */
export const PORTABLE: EngineChoice = { name: 'portable', runtime: null, gpu: null };

export const deviceOf = ({ gpu }: EngineChoice): Device => (gpu ? 'gpu' : 'cpu');
