/** Turns a chat into tokens through a model's chat template, as transformers' `apply_chat_template` does. */
import { Template } from '@huggingface/jinja';
import { z } from 'zod';
import { refusal } from '../../system/errors.ts';
import { withEndToken } from './end-token.ts';
import { decode, END_OF_TEXT, type Tokenizer } from './tokenizer.ts';

/** Other fields, such as `tool_calls`, are for the template. */
export interface Message {
  role: string;
  content: string;
}

const textParts = z
  .array(z.object({ text: z.string() }))
  .transform((parts) => parts.map(({ text }) => text).join(''));
const messagesSchema = z.array(
  z.looseObject({
    role: z.string().min(1),
    content: z.union([z.string(), textParts, z.null().transform(() => '')]),
  }),
);

/** Plain text and the end-of-text token, so that it needs no new token in any vocabulary. */
const DEFAULT_TEMPLATE = String.raw`{% for message in messages %}{{ message['role'] | capitalize }}{{ ':\n' + message['content'] }}{% if message['role'] == 'assistant' %}{{ eos_token }}{% endif %}{{ '\n' }}{% endfor %}{% if add_generation_prompt %}{{ 'Assistant:\n' }}{% endif %}`;

/** `where` names the chat at the start of a sentence, as in "Line 3 of chats.jsonl". */
export function parseMessages(value: unknown, where = 'The chat'): Message[] {
  const { data, error } = messagesSchema.safeParse(value);
  if (data) return data;
  const [index, key = 'role'] = error.issues[0].path;
  throw refusal(
    'bad-chat',
    index === undefined
      ? `${where} has no list of messages.`
      : `${where} has no text as the "${String(key)}" of its message ${Number(index) + 1}.`,
    'A chat is a list such as [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}].',
  );
}

/** The same tokenizer if it has a template. Otherwise it gets Anneal's, with an end-of-text token if it lacks one. */
export function withChatTemplate(given: Tokenizer): Tokenizer {
  if (given.roles.chatTemplate !== null) return given;
  const tokenizer = withEndToken(given);
  const { roles } = tokenizer;
  const begin = roles.beginToken === null ? '' : '{{ bos_token }}';
  return tokenizer.withRoles({ ...roles, chatTemplate: begin + DEFAULT_TEMPLATE });
}

let parsed: { source: string; template: Template } | undefined;

/** The text of a chat. Without a tokenizer, as for one that is still to be fitted, Anneal's template makes it. */
export function renderChat(
  tokenizer: Tokenizer | null,
  messages: Message[],
  { forReply = false, where = 'The chat' } = {},
): string {
  const source = tokenizer?.roles.chatTemplate ?? DEFAULT_TEMPLATE;
  const end = tokenizer?.roles.endToken ?? null;
  const named = {
    eos_token: tokenizer && end !== null ? decode(tokenizer, [end]) : END_OF_TEXT,
    ...tokenizer?.roles.named,
  };
  try {
    if (parsed?.source !== source) parsed = { source, template: new Template(source) };
  } catch (error) {
    throw refusal(
      'bad-chat-template',
      `The model's chat template cannot be read: ${(error as Error).message}`,
      'Correct it in chat_template.jinja or tokenizer_config.json, or remove it there.',
    );
  }
  try {
    return parsed.template.render({
      ...named,
      messages,
      add_generation_prompt: forReply,
      tools: null,
      documents: null,
    });
  } catch (error) {
    throw refusal(
      'bad-chat',
      `${where} does not fit the model's chat template: ${(error as Error).message}`,
      'Give the roles that the model knows, in its order: usually one system message at most, then user and assistant in turn.',
    );
  }
}

/** The tokens after which the model writes the assistant's next turn. A template puts any begin token itself. */
export const encodeForReply = (tokenizer: Tokenizer, messages: Message[]): Uint32Array =>
  tokenizer.encode(renderChat(tokenizer, messages, { forReply: true }));

function sharedStart<T>(a: ArrayLike<T>, b: ArrayLike<T>): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

function sharedEnd(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[a.length - 1 - length] === b[b.length - 1 - length]) length++;
  return length;
}

/** How much of what a template puts after a turn's content the model has to write: up to the token that ends the turn. */
function closingLength({ added, roles }: Tokenizer, closing: string): number {
  const ends = (tokens: typeof added) =>
    tokens.flatMap(({ content }) =>
      closing.includes(content) ? closing.indexOf(content) + content.length : [],
    );
  const stops = ends(added.filter(({ id }) => roles.stopTokens.includes(id)));
  return Math.min(
    closing.length,
    ...(stops.length > 0 ? stops : ends(added.filter(({ special }) => special))),
  );
}

const PLACEHOLDER = '\uE000content\uE001';

/**
 * Where the model's own words are in `text`, for one of its turns. Templates trim a turn's content, drop its reasoning, and
 * treat the last turn differently, so the content is not searched for: the chat is rendered with a placeholder instead.
 */
function turnIn(text: string, tokenizer: Tokenizer, messages: Message[], index: number): [number, number] {
  const marked = messages.map((message, i) => (i === index ? { ...message, content: PLACEHOLDER } : message));
  const [before, after] = renderChat(tokenizer, marked).split(PLACEHOLDER) as [string, string?];
  if (after === undefined) return [0, 0];
  const contentStart = sharedStart(before, text);
  const contentEnd = Math.max(contentStart, text.length - sharedEnd(after, text));
  const prompt = index > 0 ? renderChat(tokenizer, messages.slice(0, index), { forReply: true }) : null;
  const start =
    prompt !== null && text.startsWith(prompt) ? Math.min(prompt.length, contentStart) : contentStart;
  const asLast =
    index === messages.length - 1
      ? after
      : (renderChat(tokenizer, marked.slice(0, index + 1))
          .split(PLACEHOLDER)
          .at(1) ?? '');
  const closing = asLast.slice(0, sharedStart(asLast, text.slice(contentEnd)));
  return [start, contentEnd + closingLength(tokenizer, closing)];
}

export function requireAssistantTurn(messages: Message[], where = 'The chat'): void {
  if (messages.some(({ role }) => role === 'assistant')) return;
  throw refusal(
    'no-assistant-turn',
    `${where} has no assistant turn, so it holds nothing to learn.`,
    'Add a message with the role "assistant", or leave that chat out.',
  );
}

export interface EncodedChat {
  text: string;
  tokens: Uint32Array;
  /** 1 for each token that the assistant writes, with the one that ends its turn, and 0 for the others. */
  assistant: Uint8Array;
}

/** `tokenizer` is one that `withChatTemplate` gave. */
export function encodeChat(tokenizer: Tokenizer, messages: Message[], where = 'The chat'): EncodedChat {
  requireAssistantTurn(messages, where);
  const text = renderChat(tokenizer, messages, { where });
  const tokens = tokenizer.encode(text);
  const tokenAt = (offset: number) => sharedStart(tokenizer.encode(text.slice(0, offset)), tokens);
  const assistant = new Uint8Array(tokens.length);
  messages.forEach(({ role }, index) => {
    if (role !== 'assistant') return;
    const [start, end] = turnIn(text, tokenizer, messages, index);
    assistant.fill(1, tokenAt(start), tokenAt(end));
  });
  return { text, tokens, assistant };
}

/** The tokens that end a reply. A base model's configuration often lacks the one that its template ends a turn with. */
export function replyStopTokens(tokenizer: Tokenizer, messages: Message[]): number[] {
  const { tokens, assistant } = encodeChat(tokenizer, [...messages, { role: 'assistant', content: '' }]);
  const last = tokens[assistant.lastIndexOf(1)];
  const endsTurn = tokenizer.added.some(({ id, special }) => special && id === last);
  return [...new Set([...tokenizer.roles.stopTokens, ...(endsTurn ? [last] : [])])];
}
