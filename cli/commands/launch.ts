/** `anneal launch` and `anneal pull`. */
import { Option, type Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import { describeDelay, describeLocation } from '../../core/jobs/store/job-state.ts';
import { pullSummary } from '../../core/launch/spec/fetched.ts';
import { AnnealError } from '../../core/system/errors.ts';
import { jobOrSweep } from '../job-names.ts';
import { WAIT_HELP, addFolderFlags, handOver, terminalEvents, whereFrom } from '../remote.ts';
import { printResult, say, subcommand, type JsonOption } from '../terminal.ts';
import { addGpuFlags } from './gpus.ts';

interface LaunchOptions extends JsonOption {
  name: string;
  device?: 'gpu' | 'cpu';
  force?: boolean;
}

async function launch(call: Call, argv: string[], options: LaunchOptions): Promise<void> {
  const { name, device, force } = options;
  const { attended, emit } = terminalEvents(call);
  if (force) say('warning: with --force the GPU is taken even if someone is using it.');
  const request = { name, argv, where: whereFrom(options) ?? {}, cpu: device === 'cpu', attended };
  const { id } = await call('launches.start', request, { emit });
  const [{ state, problem, remote }] = await handOver(call, id);
  // The command's own failure is the job's, however soon it comes. Any other is the launch's.
  if (problem && problem.code !== 'command-failed') throw new AnnealError(problem);
  if (remote)
    say(
      `${name} is ${state} on ${describeLocation(remote)}. ${describeDelay(remote) ?? `\`anneal logs -f ${id}\` follows it`}.`,
    );
  const { server = null, gpu = null, session = null, slurmId = null } = remote ?? {};
  printResult(options, { id, server, gpu, name, state, session, slurm_id: slurmId }, () => id);
}

export function addLaunchCommands(program: Command, call: Call): void {
  const command = subcommand(
    program,
    'launch <command...>',
    "Run any command on a server's free GPU, in tmux or under Slurm. Put the command after --.",
  )
    .requiredOption(
      '--name <text>',
      "The job's name, which also names its tmux session or Slurm job. No active job may have it.",
    )
    .option('--on <server>', 'The server to run on, or auto for the best free GPU of any. Default: auto.')
    .option('--wait', WAIT_HELP)
    .addOption(
      new Option(
        '--device <kind>',
        'With cpu the job takes no GPU, and waits until no other job of Anneal uses the CPU of its server. Default: gpu.',
      ).choices(['gpu', 'cpu']),
    );
  addGpuFlags(addFolderFlags(command));
  command.action((argv: string[], options: LaunchOptions) => launch(call, argv, options));

  subcommand(
    program,
    'pull <id>',
    "Download a job's or a sweep's files from its server, and check each against its hash.",
  ).action(async (given: string, options: JsonOption) => {
    const { id } = await jobOrSweep(call, given);
    const { attended, emit } = terminalEvents(call);
    const pulled = await call('launches.pull', { id, attended }, { emit });
    const { files, bytes, unverified, kept, missing, warnings, folder } = pulled;
    for (const warning of warnings) say(`warning: ${warning}`);
    const json = { id, out: folder, files, bytes, unverified, kept, missing, warnings };
    printResult(options, json, () => pullSummary(pulled, folder));
  });
}
