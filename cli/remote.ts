/** What the commands that reach servers share: their flags, their questions, and the wait until a job is on its server. */
import type { Command } from 'commander';
import type { Call } from '../core/api/api.ts';
import type { JobStatus } from '../core/jobs/store/state.ts';
import { whereSchema, type Where } from '../core/launch/spec/where.ts';
import { errorCode, failure, toProblem } from '../core/system/errors.ts';
import type { StartEvent } from '../core/train/submit.ts';
import { installReporter } from './commands/engines.ts';
import { addGpuFlags } from './commands/gpus.ts';
import { terminalLogin } from './login.ts';
import { confirm, printable, say, showStatus } from './terminal.ts';

export function addFolderFlags(command: Command): Command {
  return command
    .option(
      '--dir <folder>',
      "The folder on the server in which the command runs. Default: the home folder, or with --sync a new folder in the server's work folder.",
    )
    .option(
      '--sync <folder>',
      'A local folder of code to copy into that folder. Files that git ignores are left out. Files there are overwritten, and none is deleted.',
    );
}

/** For Anneal's trainer. `on` is the help for --on. */
export function addServerFlags(command: Command, on: string): void {
  addGpuFlags(command.option('--on <where>', on));
  command
    .option(
      '--upload',
      'Agree that the text is copied to the server. Anneal remembers this for each path and server.',
    )
    .option(
      '--remote-data <paths...>',
      'Files or folders of text that are on the server, in place of --data. The text is never copied, but its tokenizer, models and samples are downloaded.',
    );
}

export function whereFrom(options: object): Where | undefined {
  const given = Object.entries(options).filter(([name]) => name in whereSchema.shape);
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

/** For a call that may log in or install: `attended` goes into its input, and `emit` takes its events. */
export function terminalEvents(call: Call): { attended: boolean; emit: (event: StartEvent) => void } {
  const login = terminalLogin(call);
  const install = installReporter();
  let lastGist = '';
  function report(status: string): void {
    // Where it cannot be rewritten in place, a line is not repeated for its figures alone.
    const gist = status.replace(/:.*|\d+/g, '');
    if (process.stderr.isTTY) showStatus(status);
    else if (gist !== lastGist) say(status);
    lastGist = gist;
  }
  const emit = (event: StartEvent) =>
    'status' in event ? report(event.status) : 'step' in event ? install(event) : login.emit(event);
  return { attended: login.attended, emit };
}

/** On a terminal, the user is asked where --upload was needed. */
export async function askingToUpload<Result>(
  where: Where | undefined,
  start: (where?: Where) => Promise<Result>,
): Promise<Result> {
  try {
    return await start(where);
  } catch (error) {
    if (
      errorCode(error) !== 'upload-not-agreed' ||
      !(await confirm(printable(`${toProblem(error).message} Agreed?`)))
    )
      throw error;
    return start({ ...where, upload: true });
  }
}

/** Once this returns, the job or sweep goes on with this machine switched off. */
export function handOver(call: Call, id: string): Promise<JobStatus[]> {
  const { attended, emit } = terminalEvents(call);
  return call('launches.handOver', { id, attended }, { emit });
}

export function reconnect(call: Call, id: string): Promise<void> {
  const { attended, emit } = terminalEvents(call);
  return call('launches.reconnect', { id, attended }, { emit });
}

export function stopPending({ message }: { message: string }): Error {
  return failure(
    'unreachable',
    `It has not stopped yet. ${message}`,
    'The stop is passed on once the server answers.',
  );
}

export const WAIT_HELP = 'If no GPU is free, wait for one. Without it, the command ends with status 1.';
