/** Runs the normalizer and the pre-tokenizer of another program's byte-level BPE, with @huggingface/tokenizers. */
import { Tokenizer as LibraryTokenizer } from '@huggingface/tokenizers';
import { z } from 'zod';

export interface Preprocessing {
  normalize: (text: string) => string;
  /** The pre-tokenizers that come before `ByteLevel`. */
  split: (text: string) => string[];
  /** The options of `ByteLevel`: a space before each part, and GPT-2's rule for words. */
  addPrefixSpace: boolean;
  useRegex: boolean;
}

export const stepSchema = z.looseObject({ type: z.string() });
type Step = z.infer<typeof stepSchema>;

function flatten(step: Step | null | undefined, key: string): Step[] {
  if (step?.type !== 'Sequence') return step ? [step] : [];
  const inner = z.array(stepSchema).safeParse(step[key]).data;
  if (!inner) throw new RangeError(`its list of ${key} is not valid`);
  return inner.flatMap((each) => flatten(each, key));
}

/** The steps with which the JavaScript library gives the ids that Python gives with this one. Any other is refused. */
function libraryNormalizers(step: Step): Step[] {
  // JavaScript gives a final sigma a form of its own.
  if (step.type === 'Lowercase') return [{ type: 'Replace', pattern: { String: 'Σ' }, content: 'σ' }, step];
  if (['NFC', 'NFD', 'NFKC', 'NFKD'].includes(step.type)) return [step];
  throw new RangeError(`it has a ${step.type} normalizer`);
}

/** The same for a pre-tokenizer. The library knows only ASCII digits, and has JavaScript's white space. */
function libraryPreTokenizer(step: Step): Step {
  const isolate = (Regex: string) => ({ type: 'Split', pattern: { Regex }, behavior: 'Isolated' });
  if (step.type === 'Digits') return isolate(step.individual_digits ? '\\p{N}' : '\\p{N}+');
  const regex = z.object({ Regex: z.string() }).safeParse(step.pattern).data?.Regex;
  if (step.type !== 'Split' || !regex || step.behavior !== (step.invert ? 'Removed' : 'Isolated'))
    throw new RangeError(`it has a ${step.type} pre-tokenizer that Anneal does not run`);
  const spaces: Partial<Record<string, string>> = { '\\s': '\\p{White_Space}', '\\S': '\\P{White_Space}' };
  return { ...step, pattern: { Regex: regex.replace(/\\./g, (escape) => spaces[escape] ?? escape) } };
}

/** Undefined for GPT-2's own, which is no more than its rule for words. What cannot be run is a RangeError. */
export function preprocessingOf(
  normalizer?: Step | null,
  preTokenizer?: Step | null,
): Preprocessing | undefined {
  const normalizers = flatten(normalizer, 'normalizers').flatMap(libraryNormalizers);
  const steps = flatten(preTokenizer, 'pretokenizers');
  const last = steps.pop();
  if (last?.type !== 'ByteLevel') throw new RangeError('its pre-tokenizer does not end in ByteLevel');
  const [addPrefixSpace, useRegex] = [Boolean(last.add_prefix_space), last.use_regex !== false];
  if (normalizers.length + steps.length === 0 && useRegex && !addPrefixSpace) return undefined;
  const json = {
    normalizer: { type: 'Sequence', normalizers },
    pre_tokenizer: { type: 'Sequence', pretokenizers: steps.map(libraryPreTokenizer) },
    ...{
      model: { type: 'BPE', vocab: {}, merges: [] },
      added_tokens: [],
      post_processor: null,
      decoder: null,
    },
  };
  try {
    const library = new LibraryTokenizer(json, {}) as unknown as {
      normalizer: Preprocessing['normalize'];
      pre_tokenizer: Preprocessing['split'];
    };
    return { normalize: library.normalizer, split: library.pre_tokenizer, addPrefixSpace, useRegex };
  } catch (cause) {
    throw new RangeError("its pre-tokenizer's pattern is not one that JavaScript can run", { cause });
  }
}
