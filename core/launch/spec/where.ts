/** Where the user wants a job to run, as flags or a form give it. */
import { z } from 'zod';

/** The flags of `anneal gpus`. Without `servers`, the file is the workspace's. */
export const gpuChoiceSchema = z.object({
  servers: z.string().optional(),
  server: z.string().optional(),
  gpu: z.number().optional(),
  force: z.boolean().optional(),
  noData: z.boolean().optional(),
});
export type GpuChoice = z.infer<typeof gpuChoiceSchema>;

export const whereSchema = gpuChoiceSchema.extend({
  /** "local", "auto" or a server. A sweep also takes a list of servers, or of SETTING=SERVER. */
  on: z.string().optional(),
  /** With no GPU free, the job waits for one. */
  wait: z.boolean().optional(),
  /** The user agrees to a copy of their text on the server. */
  upload: z.boolean().optional(),
  /** Text that lies on the server, in place of local files. */
  remoteData: z.array(z.string()).optional(),
  /** A command's folder on the server. */
  dir: z.string().optional(),
  /** A local folder of code that is copied there. */
  sync: z.string().optional(),
});
export type Where = z.infer<typeof whereSchema>;
