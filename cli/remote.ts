/** What the commands that reach servers share: their flags, their questions, and the wait until a job has left. */
import type { Command } from 'commander';
import type { Call } from '../core/api/api.ts';
import type { JobStatus } from '../core/jobs/store/state.ts';
import type { Where } from '../core/launch/spec/where.ts';
import { errorCode, failure, toProblem } from '../core/system/errors.ts';
import type { StartEvent } from '../core/train/submit.ts';
import { installReporter } from './commands/engines.ts';
import { addGpuFlags } from './commands/gpus.ts';
import { terminalLogin } from './login.ts';
import { confirm, printable, say, showStatus } from './terminal.ts';

export const WHERE_OPTIONS = [
  'on',
  'servers',
  'server',
  'gpu',
  'force',
  'noData',
  'wait',
  'upload',
  'remoteData',
  'dir',
  'sync',
];

export function addFolderFlags(command: Command): Command {
  return command
    .option('--dir <folder>', "The command's folder on the server.")
    .option('--sync <folder>', 'A local folder of code to copy there. What git ignores stays here.');
}

/** For Anneal's trainer. `on` is the help for --on. */
export function addServerFlags(command: Command, on: string): void {
  addGpuFlags(command.option('--on <where>', on));
  command
    .option('--upload', 'Agree to a copy of the text on the server.')
    .option('--remote-data <paths...>', 'Text that is on the server, in place of --data.');
}

export function whereFrom(options: object): Where | undefined {
  const given = Object.entries(options).filter(([name]) => WHERE_OPTIONS.includes(name));
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

/** For a call that may log in or install: `attended` goes into its input, and `emit` takes its events. */
export function terminalVisit(call: Call): { attended: boolean; emit: (event: StartEvent) => void } {
  const login = terminalLogin(call);
  const install = installReporter();
  let told = '';
  function tell(status: string): void {
    // Where it cannot be rewritten in place, a line is not repeated for its figures alone.
    const gist = status.replace(/:.*|\d+/g, '');
    if (process.stderr.isTTY) showStatus(status);
    else if (gist !== told) say(status);
    told = gist;
  }
  const emit = (event: StartEvent) =>
    'status' in event ? tell(event.status) : 'step' in event ? install(event) : login.emit(event);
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
  const { attended, emit } = terminalVisit(call);
  return call('launches.handOver', { id, attended }, { emit });
}

export function reconnect(call: Call, id: string): Promise<void> {
  const { attended, emit } = terminalVisit(call);
  return call('launches.reconnect', { id, attended }, { emit });
}

export function stopPending({ message }: { message: string }): Error {
  return failure(
    'unreachable',
    `It has not stopped yet. ${message}`,
    'The stop is passed on once the server answers.',
  );
}
