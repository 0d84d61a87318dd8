/** What a plan needs to know of a text, found where the text lies. */
import { previewCorpus, type CorpusPreview } from '../data/preview.ts';
import { collectSources, type TextOptions } from '../data/sources.ts';
import { splitFiles } from '../data/split.ts';
import type { TokenizerChoice } from '../data/tokenize.ts';
import { tokenizerFromJson } from '../data/tokenizers/tokenizer-file.ts';
import { tokenizerChoice } from './run/setup.ts';
import type { Settings } from './settings/settings.ts';

export interface TextQuestion extends TextOptions {
  data: string[];
  settings: Pick<Settings, 'seed' | 'tokenizer' | 'vocabSize'>;
  /** The tokenizer of the checkpoint that the run starts from. */
  given: object | null;
}

export interface TextFacts {
  found: ReturnType<typeof collectSources>;
  corpus: CorpusPreview;
}

export function findTextFacts(question: TextQuestion): TextFacts {
  const { data, settings, given } = question;
  const found = collectSources(data, question);
  const choice: TokenizerChoice = given
    ? { kind: 'given', tokenizer: tokenizerFromJson(given) }
    : tokenizerChoice(settings, null);
  // The text may not leave the server, so not even its start does.
  return {
    found,
    corpus: { ...previewCorpus(splitFiles(found.sources, settings.seed), choice), excerpt: '' },
  };
}
