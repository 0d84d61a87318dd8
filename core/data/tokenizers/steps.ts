/** The steps that a `tokenizer.json` lists as its normalizer, pre-tokenizer, post-processor and decoder. */
import { z } from 'zod';

export const stepSchema = z.looseObject({ type: z.string() });
export type Step = z.infer<typeof stepSchema>;

/** The steps of a `Sequence`, which lists them under `key`, or the one step. */
export function flatten(step: Step | null | undefined, key: string): Step[] {
  if (step?.type !== 'Sequence') return step ? [step] : [];
  const inner = z.array(stepSchema).safeParse(step[key]).data;
  if (!inner) throw new RangeError(`its list of ${key} is not valid`);
  return inner.flatMap((each) => flatten(each, key));
}

export function optionsOf<T>(step: Step, schema: z.ZodType<T>): T {
  const { data, error } = schema.safeParse(step);
  if (error) throw new RangeError(`the ${error.issues[0].path.join('.')} of its ${step.type} is not valid`);
  return data;
}
