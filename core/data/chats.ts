/** Records that hold a chat: OpenAI's messages, with a role and a content, or ShareGPT's, with "from" and "value". */
import { normalizeText } from '../formats/encoding.ts';
import { fieldsOf, isFields } from '../formats/tables/json-layouts.ts';
import { parseMessages, requireAssistantTurn, type Message } from './tokenizers/chat.ts';

export interface Chat {
  messages: Message[];
  /** Names it at the start of a sentence. */
  where: string;
}

const USUAL_FIELDS = ['messages', 'conversations', 'conversation'];
const MAY_BE_BLANK = ['content', 'value', 'text', 'tool_calls', 'function_call'];
const ROLES = new Map(Object.entries({ human: 'user', gpt: 'assistant', model: 'assistant' }));

/** Among the paths to a file's strings, the field with its chats: `wanted`, or else one of the usual. */
export function findChatField(paths: string[], wanted?: string): string | undefined {
  return (wanted === undefined ? USUAL_FIELDS : [wanted]).find((field) =>
    ['role', 'from'].some((key) => paths.includes(`${field}.${key}`)),
  );
}

function inUsualForm(message: unknown): object {
  // Parquet gives every message the fields that any has.
  const fields = fieldsOf(message);
  const present = Object.entries(fields).filter(([, value]) => value != null);
  // Words under a key that is not known here would train the model to say nothing, so such a message is left to be refused.
  const blank = MAY_BE_BLANK.some((key) => key in fields) ? '' : undefined;
  const {
    from,
    text = blank,
    value = text,
    role = from,
    content = value,
    ...rest
  } = Object.fromEntries(present);
  const name = typeof role === 'string' ? role.trim().toLowerCase() : '';
  return {
    ...rest,
    role: ROLES.get(name) ?? name,
    content: Array.isArray(content)
      ? content.filter((part) => !isFields(part) || part.text != null)
      : content,
  };
}

export function chatOf(items: unknown[], where: string): Chat {
  const messages = parseMessages(items.map(inUsualForm), where);
  requireAssistantTurn(messages, where);
  return { messages: messages.map((each) => ({ ...each, content: normalizeText(each.content) })), where };
}
