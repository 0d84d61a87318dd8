/** The fixture's GPT-2 with a chat template, or with other files beside it. */
import { filesOf } from './hub.js';
import { fixture, scratch } from './scratch.js';

const TEMPLATE = '{% for m in messages %}{{ m.content + eos_token }}{% endfor %}';

export const chatModel = (files = {}) =>
  scratch({ ...filesOf(fixture('gpt2')), 'chat_template.jinja': TEMPLATE, ...files });
