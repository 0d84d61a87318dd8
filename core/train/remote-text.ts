/** Text that lies on a server. The server reads it, and only a list of its files and a preview come back. */
import { askServer } from '../launch/client.ts';
import type { RemoteOptions } from '../launch/placement/choose.ts';
import { openCheckpoint } from '../models/checkpoint.ts';
import type { Server } from '../servers/config/server.ts';
import { AnnealError } from '../system/errors.ts';
import type { RunRequest } from './settings/schema.ts';
import { requireSound, withDefaults } from './settings/settings.ts';
import type { TextFacts, TextQuestion } from './text-facts.ts';

/** A form plans again at every keystroke. */
const FRESH_MS = 60_000;
let last: { key: string; at: number; facts: TextFacts } | undefined;

/** As the first of the servers that answers has it. */
export async function remoteText(
  request: RunRequest,
  servers: Server[],
  how: RemoteOptions,
): Promise<TextFacts> {
  const { data, field, encoding, initFrom } = request;
  const { seed, tokenizer, vocabSize } = withDefaults(request.settings);
  requireSound({ seed, tokenizer, vocabSize });
  const given = initFrom ? openCheckpoint(initFrom).tokenizer.toJson() : null;
  const question: TextQuestion = { data, field, encoding, settings: { seed, tokenizer, vocabSize }, given };
  const [server, ...others] = servers;
  const key = JSON.stringify([server, question]);
  if (last?.key === key && Date.now() - last.at < FRESH_MS) return last.facts;
  try {
    how.emit({ status: `Reading the text on ${server.name}` });
    last = { key, at: Date.now(), facts: await askServer<TextFacts>(server, 'text', question, how) };
    return last.facts;
  } catch (error) {
    const isAboutText = error instanceof AnnealError && error.message.startsWith(`On ${server.name}:`);
    if (others.length === 0 || isAboutText) throw error;
    return remoteText(request, others, how);
  }
}
