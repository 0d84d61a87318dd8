/** Gives a tokenizer an end-of-text token, and tells whether runs use it unless they are told otherwise. */
import { buildTokenizer, hasEveryByte } from './from-json.ts';
import { rolesOf } from './roles.ts';
import { flatten, type Step } from './steps.ts';
import { END_OF_TEXT, type Tokenizer } from './tokenizer.ts';
import { addedToken, parseTokenizerJson } from './tokenizer-json.ts';

/** The same tokenizer if it has one. Otherwise `<|endoftext|>` becomes its last token, and the others keep their ids. */
export function withEndToken(tokenizer: Tokenizer): Tokenizer {
  if (tokenizer.roles.endToken !== null) return tokenizer;
  const file = parseTokenizerJson(tokenizer.toJson());
  const known = file.model.symbols.indexOf(END_OF_TEXT);
  const token = addedToken(known < 0 ? tokenizer.vocabSize : known, { content: END_OF_TEXT, special: true });
  const changes = { added_tokens: [...file.added_tokens.filter(({ id }) => id !== token.id), token] };
  const { beginToken, chatTemplate, named } = tokenizer.roles;
  const config = {
    ...named,
    eos_token: END_OF_TEXT,
    add_bos_token: beginToken !== null,
    chat_template: chatTemplate,
  };
  const changed = { ...file, ...changes };
  return buildTokenizer({ ...tokenizer.toJson(), ...changes }, changed, rolesOf(changed, config));
}

/** Whether Anneal 0.1.0 could train with it. Commands that it ran still add no end-of-text token. */
export function trainableInFirstRelease(tokenizer: Tokenizer): boolean {
  if (tokenizer.kind === 'char') return true;
  const { model, normalizer, pre_tokenizer } = parseTokenizerJson(tokenizer.toJson());
  const steps = flatten(pre_tokenizer, 'pretokenizers');
  const isolates = ({ type, pattern, behavior, invert }: Step) =>
    type === 'Digits' ||
    (type === 'Split' && 'Regex' in Object(pattern) && behavior === (invert ? 'Removed' : 'Isolated'));
  return (
    model.type === 'BPE' &&
    !model.continuing_subword_prefix &&
    !model.end_of_word_suffix &&
    hasEveryByte(model.symbols) &&
    flatten(normalizer, 'normalizers').every(({ type }) => /^(NFK?[CD]|Lowercase)$/.test(type)) &&
    steps.pop()?.type === 'ByteLevel' &&
    steps.every(isolates)
  );
}
