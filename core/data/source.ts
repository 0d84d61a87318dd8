/** A file that a run reads, and how it is read. */
import { z } from 'zod';

export const sourceSchema = z.object({
  path: z.string(),
  bytes: z.number(),
  format: z.enum(['text', 'json', 'table', 'parquet', 'tokens']),
  /** The field that holds the text, for the formats with records. */
  field: z.string().optional(),
  /** Whether that field holds chats. */
  chats: z.boolean().optional(),
  /** What the user said the file is, if it is not Unicode. */
  encoding: z.string().optional(),
  /** For a file of tokens, the character that each id stands for, if that is known. */
  alphabet: z.array(z.string()).optional(),
  /** The name of the source that it is of: the last part of the path that the user gave. */
  group: z.string().optional(),
  /** Whether its last tenth is held out. */
  endValidates: z.boolean().optional(),
  /** Whether only a part is read: its first nine tenths where it is listed to train, and its last where to validate. */
  isCut: z.boolean().optional(),
});
export type Source = z.infer<typeof sourceSchema>;

export interface TextOptions {
  field?: string;
  encoding?: string;
}
