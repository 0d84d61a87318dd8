/** What is recorded of a tokenized corpus, in the cache and in a run's folder. */
import { z } from 'zod';
import type { RecordFormat } from '../formats/json-file.ts';

const counts = { tokens: z.number(), bytes: z.number() };
const partSchema = z
  .object({ ...counts, sources: z.array(z.object({ name: z.string(), ...counts })).optional() })
  // Version 0.1 knew one source.
  .transform(({ sources, ...all }) => ({ ...all, sources: sources ?? [{ name: 'text', ...all }] }));

export const corpusSchema = z.object({
  /** Names the cache entry. It follows from the files' paths, sizes and times, and from the tokenizer's settings. */
  key: z.string().regex(/^[0-9a-f]+$/),
  /** Of the tokenizer and the tokens. It tells whether text that was tokenized again is still the same. */
  digest: z.string(),
  vocabSize: z.number(),
  /** The sources of a mixture, and those of the validation text, lie one after the other in this order. */
  train: partSchema,
  val: partSchema,
  hasFlags: z.boolean().default(false),
  /** For a corpus too large to read at each start: the sizes and times of its files when they were written. */
  stamp: z.string().optional(),
  notes: z.array(z.string()),
});
export type CorpusInfo = z.infer<typeof corpusSchema>;
export const CORPUS_FORMAT: RecordFormat<CorpusInfo> = { version: 1, schema: corpusSchema };
