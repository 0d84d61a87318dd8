/** Which tokenizer a run has, and whether its documents end with the end-of-text token. */
import type { TokenizerChoice } from '../../data/tokenize.ts';
import { trainableInFirstRelease } from '../../data/tokenizers/end-token.ts';
import type { Tokenizer } from '../../data/tokenizers/tokenizer.ts';
import {
  readTokenizer,
  tokenizerFromJson,
  wholeTokenizerJson,
} from '../../data/tokenizers/tokenizer-file.ts';
import { HUB_PREFIX } from '../../hub/names.ts';
import { hasJob } from '../../jobs/store/folder.ts';
import { locateCheckpoint, type Checkpoint } from '../../models/checkpoint.ts';
import { refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { tokenizerPath, type Settings } from '../settings/settings.ts';
import { readState } from './checkpoints.ts';

/** A run's folder stands for its latest checkpoint. The terminal fetches `hf:NAME` before it asks for a plan. */
export function readNamedTokenizer(named: string): Tokenizer {
  if (named.startsWith(HUB_PREFIX))
    throw refusal(
      'not-fetched',
      `The tokenizer ${named} is not fetched yet.`,
      'Press “Fetch”, beside its name.',
    );
  if (!statIfPresent(named)) {
    const hint = 'Give {setting:tokenizer} char, bpe, a tokenizer.json, a model’s folder, or hf:NAME.';
    throw refusal('no-such-path', `The tokenizer ${named} does not exist.`, hint);
  }
  return readTokenizer(hasJob(named) ? locateCheckpoint(named) : named);
}

const modelOf = (tokenizer: Tokenizer) => JSON.stringify((tokenizer.toJson() as { model: object }).model);

/** Apart from added tokens, of which a run may have given one of them another. */
export const hasSameTokens = (one: Tokenizer, other: Tokenizer): boolean => modelOf(one) === modelOf(other);

/** With auto, a command that version 0.1 could run still trains the model that it did. */
export function usesEndToken(settings: Settings, init: Checkpoint | null): boolean {
  if (settings.eos !== 'auto') return settings.eos === 'on';
  if (!init) return settings.arch !== 'gpt2' || tokenizerPath(settings) !== undefined;
  const isNew = () => init.config.architecture !== 'gpt2' || !trainableInFirstRelease(init.tokenizer);
  return readState(init.folder)?.eos ?? isNew();
}

/** `named` is the tokenizer that the settings name by its path. It and `characters` are as a run's sources hold them. */
export function tokenizerChoice(
  settings: Settings,
  init: Checkpoint | null,
  named?: string,
  characters?: string,
): TokenizerChoice {
  const eos = usesEndToken(settings, init);
  const tokenizer = init?.tokenizer ?? (named && tokenizerFromJson(JSON.parse(named)));
  if (tokenizer) return { kind: 'given', tokenizer, eos };
  return settings.tokenizer === 'bpe'
    ? { kind: 'bpe', vocabSize: settings.vocabSize, eos }
    : { kind: 'char', eos, ...(characters && { characters }) };
}

export type ChoiceJson =
  | Exclude<TokenizerChoice, { kind: 'given' }>
  | { kind: 'given'; tokenizer: object; eos?: boolean };

export const choiceToJson = (choice: TokenizerChoice): ChoiceJson =>
  choice.kind === 'given' ? { ...choice, tokenizer: wholeTokenizerJson(choice.tokenizer) } : choice;

export const choiceFromJson = (json: ChoiceJson): TokenizerChoice =>
  json.kind === 'given' ? { ...json, tokenizer: tokenizerFromJson(json.tokenizer) } : json;
