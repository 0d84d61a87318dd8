import { expect, test } from 'vitest';
import { CharTokenizer } from '../../core/data/tokenizers/char.ts';
import {
  encodeChat,
  encodeForReply,
  parseMessages,
  renderChat,
  replyStopTokens,
  withChatTemplate,
} from '../../core/data/tokenizers/chat.ts';
import { decode } from '../../core/data/tokenizers/tokenizer.ts';
import { readTokenizer, tokenizerFiles } from '../../core/data/tokenizers/tokenizer-file.ts';
import { fixture, readJson, scratch, thrownBy } from '../support/scratch.js';

const BASE = readJson(fixture('gpt2/tokenizer.json'));
const { chats } = readJson(fixture('tokenizers-recorded.json'));
const withTemplate = (template, added = chats[0].added) =>
  readTokenizer(
    scratch({
      'tokenizer.json': JSON.stringify({ ...BASE, added_tokens: added }),
      'tokenizer_config.json': JSON.stringify({ bos_token: '<s>', eos_token: '</s>' }),
      'chat_template.jinja': template,
    }),
  );
const HELLO = [
  { role: 'user', content: 'Hi' },
  { role: 'assistant', content: 'Hello' },
];

test.each(chats)('a template with $name gives the tokens and the mask of transformers', (chat) => {
  const tokenizer = withTemplate(chat.template, chat.added);
  const { tokens, assistant } = encodeChat(tokenizer, chat.messages);
  expect([[...tokens], [...assistant]]).toEqual([chat.ids, chat.assistant]);
  expect([...encodeForReply(tokenizer, chat.messages.slice(0, -1))]).toEqual(chat.prompt);
});

test("a reply also ends at the template's own end of a turn", () => {
  const tokenizer = withTemplate(chats[0].template);
  expect(decode(tokenizer, replyStopTokens(tokenizer, HELLO.slice(0, 1)))).toBe('</s><eot>');
});

test.each([
  ['characters', new CharTokenizer([...new Set('User:\nHi Assistant Hello')])],
  ["GPT-2's tokens", readTokenizer(fixture('gpt2'))],
])('the default template works with %s, and is saved with them', (_, plain) => {
  const tokenizer = readTokenizer(scratch(tokenizerFiles(withChatTemplate(plain))));
  const { text, tokens, assistant } = encodeChat(tokenizer, [...HELLO, ...HELLO]);
  expect(text).toBe('User:\nHi\nAssistant:\nHello<|endoftext|>\n'.repeat(2));
  expect(text).toBe(renderChat(null, [...HELLO, ...HELLO]));
  expect(
    decode(
      tokenizer,
      tokens.filter((_, i) => assistant[i]),
    ),
  ).toBe('Hello<|endoftext|>'.repeat(2));
});

test('a message is text, never a template', () => {
  const content = '{{ 6 * 7 }} {% raw %} $& \\n';
  expect(renderChat(null, [{ role: 'user', content }])).toBe(`User:\n${content}\n`);
});

test('content may be a list of texts', () => {
  const content = [
    { type: 'text', text: 'a' },
    { type: 'text', text: 'b' },
  ];
  expect(parseMessages([{ role: 'user', content }])).toEqual([{ role: 'user', content: 'ab' }]);
});

test.each([
  [() => encodeChat(withTemplate('x'), HELLO.slice(0, 1), 'Line 3'), 'Line 3 has no assistant turn'],
  [
    () => encodeChat(withTemplate('{{ raise_exception("No system role") }}'), HELLO, 'Line 3'),
    /Line 3 .*No system role/,
  ],
  [() => encodeChat(withTemplate('{% for %}'), HELLO), 'chat template cannot be read'],
  [() => parseMessages('Hi'), 'no list of messages'],
  [() => parseMessages([HELLO[0], { role: 'user', content: 4 }]), '"content" of its message 2'],
])('a chat that cannot be used is refused with the reason (%#)', (use, message) => {
  expect(thrownBy(use).message).toMatch(message);
});
