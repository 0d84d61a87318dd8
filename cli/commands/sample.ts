/** What `anneal sample` does: it continues a text, or chats. */
import { createInterface } from 'node:readline';
import type { Call } from '../../core/api/api.ts';
import type { Message } from '../../core/data/tokenizers/chat.ts';
import { randomSeed, STOP_REASONS, type SamplingOptions } from '../../core/infer/sampling-options.ts';
import { refusal } from '../../core/system/errors.ts';
import { plural } from '../../core/system/units.ts';
import type { Settings } from '../../core/train/settings/settings.ts';
import { printable, printResult, say, sayNotes, type JsonOption } from '../terminal.ts';

export type SampleOptions = JsonOption &
  Pick<Settings, 'engine' | 'device'> &
  Omit<SamplingOptions, 'seed'> & {
    prompt: string;
    seed?: number;
    ignoreEos?: boolean;
    chat?: boolean;
    system?: string;
  };

async function stream(call: Call, checkpoint: string, options: SampleOptions, messages?: Message[]) {
  // The prompt is shown with the first piece, so that a refused one prints nothing.
  let unshown = messages ? '' : options.prompt;
  const show = (piece: string) => {
    process.stdout.write(process.stdout.isTTY ? printable(unshown + piece) : unshown + piece);
    unshown = '';
  };
  const input = { ...options, checkpoint, messages, seed: options.seed ?? randomSeed() };
  const result = await call('models.sample', input, { emit: options.json ? undefined : show });
  if (!options.json) show('\n');
  sayNotes(result.notes);
  // A reply is expected to end by itself, and other text to run to its length.
  if (!options.json && result.stop_reason !== (messages ? 'end_of_text' : 'max_tokens'))
    say(`${STOP_REASONS[result.stop_reason]}, after ${plural(result.tokens, 'token')}.`);
  return result;
}

export async function continueText(call: Call, checkpoint: string, options: SampleOptions): Promise<void> {
  printResult(options, await stream(call, checkpoint, options), () => '');
}

async function* typedLines(): AsyncGenerator<string> {
  const ask = () => process.stdin.isTTY && process.stderr.write('> ');
  if (process.stdin.isTTY) say('Type a message and press Enter. Ctrl+D ends the chat.');
  ask();
  for await (const line of createInterface({ input: process.stdin })) {
    if (line.trim()) yield line.replace(/^\uFEFF/, '');
    ask();
  }
}

export async function chat(call: Call, checkpoint: string, options: SampleOptions): Promise<void> {
  const messages: Message[] = options.system ? [{ role: 'system', content: options.system }] : [];
  let last;
  for await (const content of options.prompt ? [options.prompt] : typedLines()) {
    messages.push({ role: 'user', content });
    last = await stream(call, checkpoint, options, messages);
    messages.push({ role: 'assistant', content: last.completion });
  }
  if (last) printResult(options, { ...last, messages }, () => '');
  else if (!process.stdin.isTTY)
    throw refusal(
      'bad-chat',
      'There is no message to reply to.',
      'Give one with {setting:prompt}, or on standard input.',
    );
}
