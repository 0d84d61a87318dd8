/** What `anneal delete` and `anneal sweep delete` share: their flags, and the question that lists what goes and stays. */
import type { Command } from 'commander';
import type { Call } from '../core/api/api.ts';
import { terminalEvents } from './remote.ts';
import { confirmDeletion, printResult, say, sayNotes, type JsonOption } from './terminal.ts';

export interface DeleteOptions extends JsonOption {
  yes?: boolean;
  forget?: boolean;
  unpulled?: boolean;
}

export function addDeletionFlags(command: Command): Command {
  return command
    .option('--yes', 'Delete without asking first.')
    .option('--forget', 'Delete it here although a server cannot be reached. It may go on running there.')
    .option(
      '--unpulled',
      'Also delete output on a server that was never pulled. Without it, that output stays there.',
    );
}

export async function deleteAfterAsking(
  call: Call,
  kind: 'runs' | 'sweeps',
  id: string,
  what: string,
  options: DeleteOptions,
): Promise<void> {
  const { yes, forget, unpulled } = options;
  const { attended, emit } = terminalEvents(call);
  if (!yes) {
    const { goes, stays, hasUnpulled } = await call(
      `${kind}.previewDeletion`,
      { id, unpulled, attended },
      { emit },
    );
    for (const [heading, lines] of [
      ['Goes:', goes],
      ['Stays:', stays],
    ] as const)
      if (lines.length > 0) say([heading, ...lines].join('\n  '));
    if (hasUnpulled && !unpulled)
      say(
        `\`anneal pull ${id}\` downloads each job's output/, and --unpulled deletes what was never pulled.`,
      );
    await confirmDeletion(what);
  }
  const notes = await call(`${kind}.delete`, { id, forget, unpulled, attended }, { emit });
  sayNotes(notes);
  printResult(options, { id, notes }, () => `${id} is deleted.`);
}
