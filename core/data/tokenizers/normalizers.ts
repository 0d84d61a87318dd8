/**
 * The normalizer of a `tokenizer.json`. @huggingface/tokenizers runs each step, which is first restated where the library
 * would give other text than Python's `tokenizers` does.
 */
import { SequenceNormalizer } from '@huggingface/tokenizers';
import { z } from 'zod';
import { BYTE_SYMBOLS } from './byte-level.ts';
import { charsMap } from './chars-map.ts';
import { flatten, optionsOf, type Step } from './steps.ts';

/** A text that `continues` another is not changed at its start. */
export type Normalizer = (text: string, continues?: boolean) => string;

const replace = (Regex: string, content: string): Step => ({ type: 'Replace', pattern: { Regex }, content });
// JavaScript gives a final sigma a form of its own.
const LOWERCASE = [replace('Σ', 'σ'), { type: 'Lowercase' }];
const CHINESE = String.raw`[\x{4E00}-\x{9FFF}\x{3400}-\x{4DBF}\x{20000}-\x{2A6DF}\x{2A700}-\x{2B81F}\x{2B920}-\x{2CEAF}\x{F900}-\x{FAFF}\x{2F800}-\x{2FA1F}]`;

function librarySteps(step: Step, continues: boolean): Step[] {
  const when = (flag: unknown, ...steps: Step[]) => (flag ? steps : []);
  switch (step.type) {
    case 'NFC':
    case 'NFD':
    case 'NFKC':
    case 'NFKD':
    case 'StripAccents':
      return [step];
    case 'Lowercase':
      return LOWERCASE;
    case 'Prepend':
      // An empty text stays empty.
      return when(!continues, replace(String.raw`\A(?=[\s\S])`, literal(step, 'prepend')));
    case 'Replace':
      return [{ ...step, content: literal(step, 'content') }];
    case 'Strip':
      return [
        ...when(step.strip_left && !continues, replace(String.raw`\A\s+`, '')),
        ...when(step.strip_right, replace(String.raw`(?<!\s)\s+\z`, '')),
      ];
    case 'Nmt':
      return [
        replace(String.raw`[\x01-\x08\x0B\x0E-\x1F\x7F\x8F\x9F]`, ''),
        replace(String.raw`[\t\n\f\r\x{1680}\x{200B}-\x{200F}\x{2028}\x{2029}\x{2581}\x{FEFF}\x{FFFD}]`, ' '),
      ];
    case 'BertNormalizer':
      return [
        ...when(
          step.clean_text,
          replace(String.raw`(?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\x{FFFD}]`, ''),
          replace(String.raw`\s`, ' '),
        ),
        ...when(step.handle_chinese_chars, replace(CHINESE, ' $& ')),
        ...when(step.strip_accents ?? step.lowercase, { type: 'NFD' }, replace(String.raw`\p{Mn}`, '')),
        ...when(step.lowercase, ...LOWERCASE),
      ];
    default:
      throw new RangeError(`it has a ${step.type} normalizer, which Anneal does not know`);
  }
}

/** The library would read `$&` in a replacement as JavaScript does. */
const literal = (step: Step, key: string): string =>
  optionsOf(step, z.object({ [key]: z.string() }))[key].replaceAll('$', '$$$$');

function normalizerFor(step: Step): Normalizer {
  if (step.type === 'ByteLevel')
    return (text) => Array.from(Buffer.from(text), (byte) => BYTE_SYMBOLS[byte]).join('');
  // The library ignores the map, and applies the rules that most maps hold.
  if (step.type === 'Precompiled')
    return charsMap(optionsOf(step, z.object({ precompiled_charsmap: z.base64() })).precompiled_charsmap);
  const [opening, continuing] = [false, true].map(
    (continues) =>
      new SequenceNormalizer({
        type: 'Sequence',
        normalizers: librarySteps(step, continues) as never,
      }) as Normalizer,
  );
  return (text, continues) => (continues ? continuing : opening)(text);
}

/** Undefined where there is nothing to do. What cannot be run is a RangeError. */
export function normalizerOf(stated?: Step | null): Normalizer | undefined {
  const steps = flatten(stated, 'normalizers').map(normalizerFor);
  if (steps.length === 0) return undefined;
  return (text, continues) => steps.reduce((result, step) => step(result, continues), text);
}
