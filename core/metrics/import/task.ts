/** What an imported run records of where it came from. No worker reads it, so importing again may change it. */
import { z } from 'zod';

export const importTaskSchema = z.object({
  /** The run's folder, or its file if that alone is the run. For a run of W&B, the folder of its exports. */
  path: z.string(),
  /** The end of that path, long enough to tell it from other runs of its name: "a/seed0". */
  place: z.string(),
  /** The files and inner folders that were named, where the folder as a whole was not imported. */
  files: z.array(z.string()).optional(),
  /** Its name in W&B. */
  wandbRun: z.string().optional(),
  /** What a table of runs tells it by from others of that name. */
  wandbMarks: z
    .object({ id: z.string().optional(), created: z.string().optional(), settings: z.string() })
    .optional(),
  /** The folder that its sources' keys start from, relative to `path`. It differs once the run has taken in the folder above. */
  keysFrom: z.string().default('.'),
  /** The start of one of its logs, by which it is known after a move or another upload. */
  fingerprint: z.object({ key: z.string(), bytes: z.int(), sha256: z.string() }).optional(),
});
export type ImportTask = z.infer<typeof importTaskSchema>;

export const pathsToImportAgain = ({ path, files }: ImportTask): string[] => files ?? [path];
