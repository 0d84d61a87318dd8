/**
 * The pre-tokenizer of a `tokenizer.json`, which cuts a text into words. Nearly every kind is a pattern and a rule for its
 * matches. @huggingface/tokenizers 0.2.0 translates the patterns; it knows only two of the five rules, and only ASCII words.
 */
import { SplitPreTokenizer } from '@huggingface/tokenizers';
import { z } from 'zod';
import { BYTE_SYMBOLS, words } from './byte-level.ts';
import { optionsOf, type Step } from './steps.ts';

/** Where a text lies: at the start of the whole, right after a cut in a streamed one, or after a token or another part. */
export type Place = 'start' | 'cut' | 'inside';
export type PreTokenizer = (text: string, place: Place) => string[];

const behaviorSchema = z.enum(['Removed', 'Isolated', 'MergedWithPrevious', 'MergedWithNext', 'Contiguous']);
type Behavior = z.infer<typeof behaviorSchema>;
const patternSchema = z.union([z.object({ Regex: z.string() }), z.object({ String: z.string() })]);

function splitter(stated: z.infer<typeof patternSchema>, behavior: Behavior, invert = false): PreTokenizer {
  const { pattern } = new SplitPreTokenizer({
    type: 'Split',
    pattern: stated,
    behavior: 'Removed',
    invert: true,
  }) as {
    pattern: RegExp;
  };
  const joins = {
    Removed: () => false,
    Isolated: () => false,
    MergedWithPrevious: (before: boolean, now: boolean) => now && !before,
    MergedWithNext: (before: boolean, now: boolean) => before && !now,
    Contiguous: (before: boolean, now: boolean) => before === now,
  }[behavior];
  return (text) => {
    const parts: string[] = [];
    let [done, before] = [0, false];
    const take = (end: number, isMatch: boolean) => {
      const [part, now] = [text.slice(done, end), isMatch !== invert];
      if (parts.length > 0 && joins(before, now)) parts[parts.length - 1] += part;
      else if (!(now && behavior === 'Removed')) parts.push(part);
      [done, before] = [end, now];
    };
    for (const match of text.matchAll(pattern)) {
      if (done < match.index) take(match.index, false);
      take(match.index + match[0].length, true);
    }
    if (done < text.length) take(text.length, false);
    return parts.filter(Boolean);
  };
}

function metaspace(step: Step): PreTokenizer {
  const options = z.object({
    replacement: z.string().min(1),
    prepend_scheme: z.enum(['always', 'first', 'never']).optional(),
  });
  const { replacement, prepend_scheme: stated = 'always' } = optionsOf(step, options);
  const scheme = step.add_prefix_space === false ? 'never' : stated;
  const split = step.split === false ? null : splitter({ String: replacement }, 'MergedWithNext');
  return (text, place) => {
    const spaced = text.replaceAll(' ', () => replacement);
    const prepends = scheme === 'always' ? place !== 'cut' : scheme === 'first' && place === 'start';
    const whole = prepends && !spaced.startsWith(replacement) ? replacement + spaced : spaced;
    return split?.(whole, place) ?? [whole];
  };
}

/** `ByteLevel`, short of spelling each byte as a character. */
export function byteLevelWords(step: Step): PreTokenizer {
  return (text, place) => {
    const whole = step.add_prefix_space && place !== 'cut' && !text.startsWith(' ') ? ` ${text}` : text;
    return step.use_regex === false ? [whole] : words(whole);
  };
}

const PUNCTUATION = { Regex: String.raw`[\p{P}!-/:-@\[-\x60{-~]` };
const SPACES = { Regex: String.raw`\s+` };
const WORD = String.raw`\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}`;

export function preTokenizerFor(step: Step): PreTokenizer {
  switch (step.type) {
    case 'Split': {
      const options = optionsOf(step, z.object({ pattern: patternSchema, behavior: behaviorSchema }));
      return splitter(options.pattern, options.behavior, Boolean(step.invert));
    }
    case 'Digits':
      return splitter({ Regex: step.individual_digits ? '\\p{N}' : '\\p{N}+' }, 'Isolated');
    case 'Punctuation':
      return splitter(
        PUNCTUATION,
        optionsOf(step, z.object({ behavior: behaviorSchema.default('Isolated') })).behavior,
      );
    case 'Whitespace':
      return splitter({ Regex: `[${WORD}]+|[^${WORD}\\s]+` }, 'Removed', true);
    case 'WhitespaceSplit':
      return splitter(SPACES, 'Removed');
    case 'BertPreTokenizer':
      return inSequence([splitter(SPACES, 'Removed'), splitter(PUNCTUATION, 'Isolated')]);
    case 'CharDelimiterSplit':
      return splitter({ String: optionsOf(step, z.object({ delimiter: z.string() })).delimiter }, 'Removed');
    case 'FixedLength': {
      const { length } = optionsOf(step, z.object({ length: z.int().positive() }));
      return splitter({ Regex: `[\\s\\S]{1,${length}}` }, 'Isolated');
    }
    case 'Metaspace':
      return metaspace(step);
    case 'ByteLevel': {
      const split = byteLevelWords(step);
      const spell = (word: string) => Array.from(Buffer.from(word), (byte) => BYTE_SYMBOLS[byte]).join('');
      return (text, place) => split(text, place).map(spell);
    }
    default:
      throw new RangeError(`it has a ${step.type} pre-tokenizer, which Anneal does not run`);
  }
}

export function inSequence(steps: PreTokenizer[]): PreTokenizer {
  if (steps.length === 0) return (text) => [text];
  return steps.reduce((first, second) => (text, place) => {
    const parts: string[] = [];
    first(text, place).forEach((part, index) => {
      const isAtStart = index === 0 && text.startsWith(part);
      for (const word of second(part, isAtStart ? place : 'inside')) parts.push(word);
    });
    return parts;
  });
}
