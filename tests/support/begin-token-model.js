/** The fixture's GPT-2, with a tokenizer that puts a begin token before each text, as Llama's does. */
import { filesOf } from './hub.js';
import { fixture, readJson, scratch } from './scratch.js';

const TOKEN = '<|endoftext|>';
const piece = (kind, id) => ({ [kind]: { id, type_id: 0 } });

export const beginTokenModel = () =>
  scratch({
    ...filesOf(fixture('gpt2')),
    'tokenizer.json': JSON.stringify({
      ...readJson(fixture('gpt2/tokenizer.json')),
      post_processor: {
        type: 'TemplateProcessing',
        single: [piece('SpecialToken', TOKEN), piece('Sequence', 'A')],
        pair: [piece('Sequence', 'A'), piece('Sequence', 'B')],
        special_tokens: { [TOKEN]: { id: TOKEN, ids: [0], tokens: [TOKEN] } },
      },
    }),
    'tokenizer_config.json': JSON.stringify({
      tokenizer_class: 'PreTrainedTokenizerFast',
      bos_token: TOKEN,
      eos_token: TOKEN,
    }),
  });
