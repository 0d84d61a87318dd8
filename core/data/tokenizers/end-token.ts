/** Gives a tokenizer an end-of-text token, and tells whether runs use it unless they are told otherwise. */
import { countCharacters } from './char.ts';
import { buildTokenizer, hasEveryByte } from './from-json.ts';
import { rolesOf } from './roles.ts';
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

/** Whether Anneal 0.1.0 could train with it: plain characters, or GPT-2's kind. Commands that it ran still add no end-of-text token. */
export function trainableInFirstRelease(tokenizer: Tokenizer): boolean {
  if (tokenizer.kind === 'char')
    return tokenizer.added.every(({ content }) => countCharacters(content) === 1);
  const { model, normalizer, pre_tokenizer: step } = parseTokenizerJson(tokenizer.toJson());
  const splitsAsGpt2 = step?.type === 'ByteLevel' && !step.add_prefix_space && step.use_regex !== false;
  return (
    model.type === 'BPE' && !model.ignore_merges && hasEveryByte(model.symbols) && !normalizer && splitsAsGpt2
  );
}
