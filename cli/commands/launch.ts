/** `anneal launch` and `anneal pull`. */
import { Option, type Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import { holdUp, whereabouts } from '../../core/jobs/store/whereabouts.ts';
import { AnnealError } from '../../core/system/errors.ts';
import { abridge, formatBytes, plural } from '../../core/system/units.ts';
import { jobOrSweep } from '../job-names.ts';
import { addFolderFlags, handOver, terminalVisit, whereFrom } from '../remote.ts';
import { printResult, say, subcommand, type JsonOption } from '../terminal.ts';
import { addGpuFlags } from './gpus.ts';

interface LaunchOptions extends JsonOption {
  name: string;
  device?: 'gpu' | 'cpu';
  force?: boolean;
}

async function launch(call: Call, argv: string[], options: LaunchOptions): Promise<void> {
  const { name, device, force } = options;
  const { attended, emit } = terminalVisit(call);
  if (force) say('warning: with --force the GPU is taken even if someone is using it.');
  const request = { name, argv, where: whereFrom(options) ?? {}, cpu: device === 'cpu', attended };
  const { id } = await call('launches.start', request, { emit });
  const [{ state, problem, remote }] = await handOver(call, id);
  // The command's own failure is the job's, however soon it comes. Any other is the launch's.
  if (problem && problem.code !== 'command-failed') throw new AnnealError(problem);
  if (remote)
    say(
      `${name} is ${state} on ${whereabouts(remote)}. ${holdUp(remote) ?? `\`anneal logs -f ${id}\` follows it`}.`,
    );
  const { server = null, gpu = null, session = null, slurmId = null } = remote ?? {};
  printResult(options, { id, server, gpu, name, state, session, slurm_id: slurmId }, () => id);
}

export function addLaunchCommands(program: Command, call: Call): void {
  const command = subcommand(
    program,
    'launch <command...>',
    'Run any command on a free GPU. Put it after --.',
  )
    .requiredOption('--name <text>', "The job's name, and its tmux session's.")
    .option('--on <server>', 'As --server.')
    .option('--wait', 'With no GPU free, wait for one.')
    .addOption(new Option('--device <kind>', 'With cpu it takes no GPU.').choices(['gpu', 'cpu']));
  addGpuFlags(addFolderFlags(command));
  command.action((argv: string[], options: LaunchOptions) => launch(call, argv, options));

  subcommand(
    program,
    'pull <id>',
    "Bring a job's or a sweep's files home from its server, verified by hash.",
  ).action(async (given: string, options: JsonOption) => {
    const { id } = await jobOrSweep(call, given);
    const { attended, emit } = terminalVisit(call);
    const { files, bytes, unverified, folder } = await call('launches.pull', { id, attended }, { emit });
    if (unverified.length > 0)
      say(
        `warning: ${abridge(unverified)} changed on the way or is damaged there, and was left. Pull again.`,
      );
    printResult(options, { id, out: folder, files, bytes, unverified }, () =>
      files > 0
        ? `${plural(files, 'file')} (${formatBytes(bytes)}) came to ${folder}.`
        : `${folder} is up to date.`,
    );
  });
}
