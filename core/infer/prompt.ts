/** Turns a prompt or a chat into the tokens that sampling starts from, and chooses the context that it needs. */
import { encodeForReply, replyStopTokens, type Message } from '../data/tokenizers/chat.ts';
import type { Tokenizer } from '../data/tokenizers/tokenizer.ts';
import type { Checkpoint } from '../models/checkpoint.ts';
import { refusal } from '../system/errors.ts';
import { formatInteger, plural } from '../system/units.ts';

/** Of a model's context, sampling takes a power of two between these, so that a growing chat seldom loads it again. */
const [MIN_CONTEXT, MAX_CONTEXT] = [2048, 16_384];

export interface PromptRequest {
  prompt: string;
  messages?: Message[];
  maxTokens: number;
}

export interface Prompt {
  tokens: number[];
  stopTokens: number[];
  context: number;
  notes: string[];
}

const withUnixLineEnds = (text: string) => text.replace(/\r\n?/g, '\n');

function textPrompt(tokenizer: Tokenizer, prompt: string): Omit<Prompt, 'context'> {
  const { beginToken, stopTokens } = tokenizer.roles;
  // With no prompt and no begin token, the model starts as if after a line end.
  const start = beginToken === null && tokenizer.unknownIn('\n').length === 0 ? '\n' : '';
  const tokens = [...tokenizer.encode(withUnixLineEnds(prompt) || start)];
  if (beginToken !== null && tokens[0] !== beginToken) tokens.unshift(beginToken);
  return { tokens: tokens.length > 0 ? tokens : [0], stopTokens, notes: [] };
}

/** The oldest turns are left out until the chat fits into `room` tokens. The system message and the last turn stay. */
function chatPrompt(
  { tokenizer, folder }: Checkpoint,
  given: Message[],
  room: number,
): Omit<Prompt, 'context'> {
  if (tokenizer.roles.chatTemplate === null)
    throw refusal(
      'no-chat-template',
      `The model in ${folder} has no chat template.`,
      'Let it continue a text instead, or first fine-tune it on records with "messages".',
    );
  const all = given.map((message) => ({ ...message, content: withUnixLineEnds(message.content) }));
  const system = all[0].role === 'system' ? [all[0]] : [];
  const starts = all.flatMap(({ role }, index) => (role === 'user' && index > system.length ? index : []));
  let [messages, tokens] = [all, encodeForReply(tokenizer, all)];
  for (const start of starts) {
    if (tokens.length <= room) break;
    messages = [...system, ...all.slice(start)];
    tokens = encodeForReply(tokenizer, messages);
  }
  const dropped = all.length - messages.length;
  const notes =
    dropped > 0
      ? [`The chat outgrew the context, so the model did not see its first ${plural(dropped, 'message')}.`]
      : [];
  return { tokens: [...tokens], stopTokens: replyStopTokens(tokenizer, messages), notes };
}

export function promptFor(checkpoint: Checkpoint, { prompt, messages, maxTokens }: PromptRequest): Prompt {
  const most = Math.min(checkpoint.config.blockSize, MAX_CONTEXT);
  const { tokens, stopTokens, notes } = messages
    ? chatPrompt(checkpoint, messages, most - Math.min(maxTokens, most / 4))
    : textPrompt(checkpoint.tokenizer, prompt);
  const context = Math.min(most, Math.max(MIN_CONTEXT, 2 ** Math.ceil(Math.log2(tokens.length + maxTokens))));
  if (tokens.length > context)
    notes.push(
      `The prompt has ${formatInteger(tokens.length)} tokens, and the model saw only the last ${formatInteger(context)}.`,
    );
  return { tokens, stopTokens, context, notes };
}
