/** `anneal launch` and `anneal pull`. */
import { Option, type Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import { describeDelay, describeLocation, gpusOf } from '../../core/jobs/store/job-state.ts';
import { pullSummary } from '../../core/launch/spec/fetched.ts';
import { AnnealError } from '../../core/system/errors.ts';
import { jobOrSweep } from '../job-names.ts';
import { addFolderFlags, handOver, terminalEvents, whereFrom } from '../remote.ts';
import { parseWholeNumber, printResult, say, subcommand, type JsonOption } from '../terminal.ts';
import { addGpuFlags } from './gpus.ts';

interface LaunchOptions extends JsonOption {
  name: string;
  device?: 'gpu' | 'cpu';
  force?: boolean;
  gpu?: number[];
  gpus?: number;
  nodes?: number;
  logs?: string;
}

const parseIndices = (list: string): number[] => list.split(',').map((index) => parseWholeNumber(index));
parseIndices.allowed = 'whole numbers, with commas between them';

async function launch(call: Call, argv: string[], options: LaunchOptions): Promise<void> {
  const { name, device, force, gpus, nodes, logs } = options;
  const { gpu: indices, ...others } = options;
  const { attended, emit } = terminalEvents(call);
  if (force) say('warning: with --force the GPU is taken even if someone is using it.');
  const request = {
    name,
    argv,
    where: whereFrom(others) ?? {},
    cpu: device === 'cpu',
    gpus,
    indices,
    nodes,
    logs,
    attended,
  };
  const { id } = await call('launches.start', request, { emit });
  const [{ state, problem, remote }] = await handOver(call, id);
  // The command's own failure is the job's, however soon it comes. Any other is the launch's.
  if (problem && problem.code !== 'command-failed') throw new AnnealError(problem);
  if (remote)
    say(
      `${name} is ${state} on ${describeLocation(remote)}. ${describeDelay(remote) ?? `\`anneal logs -f ${id}\` follows it`}.`,
    );
  const { server = null, gpu = null, session = null, slurmId = null } = remote ?? {};
  const json = { id, server, gpu, gpus: gpusOf(remote), name, state, session, slurm_id: slurmId };
  printResult(options, json, () => id);
}

export function addLaunchCommands(program: Command, call: Call): void {
  const command = subcommand(
    program,
    'launch <command...>',
    "Run any command on a server's free GPUs, in tmux or under Slurm. Put the command after --.",
  )
    .requiredOption(
      '--name <text>',
      "The job's name, which also names its tmux session or Slurm job. No active job may have it.",
    )
    .option('--on <server>', 'The server to run on, or auto for the best free GPU of any. Default: auto.')
    .option(
      '--gpus <n>',
      'Take this many free GPUs on one server, all or none. Under Slurm, this many on each node. Default: 1.',
      parseWholeNumber,
    )
    .option(
      '--nodes <n>',
      'Ask Slurm for this many nodes. More than one needs a Slurm login node. Default: 1.',
      parseWholeNumber,
    )
    .option('--wait', 'If too few GPUs are free, wait for them. Without it, the command ends with status 1.')
    .option(
      '--logs <folder>',
      "A folder on the server in which the command writes TensorBoard, Lightning or transformers logs. They are followed, as those under $ANNEAL_OUT are. A relative path starts at the command's folder.",
    )
    .addOption(
      new Option(
        '--device <kind>',
        'With cpu the job takes no GPU, and waits until no other job of Anneal uses the CPU of its server. Default: gpu.',
      ).choices(['gpu', 'cpu']),
    );
  addGpuFlags(
    addFolderFlags(command),
    new Option(
      '--gpu <indices>',
      'Use the GPUs with these indices, such as 1 or 0,2, on the server that you name. It is refused if one is busy or unknown.',
    ).argParser(parseIndices),
  );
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
