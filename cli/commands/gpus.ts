/** `anneal gpus`, and the flags with which any command chooses a GPU. */
import { Option, type Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import type { GpuChoice } from '../../core/launch/spec/where.ts';
import type { Selection } from '../../core/servers/pick.ts';
import type { AdapterView } from '../../core/servers/probe/adapters.ts';
import {
  formatAge,
  formatMib,
  ownerOf,
  USE_PATTERN_LABELS,
  type GpuView,
  type ServerView,
  type SlurmView,
} from '../../core/servers/probe/status.ts';
import { formatList, MISSING } from '../../core/system/units.ts';
import { terminalLogin } from '../login.ts';
import {
  parseWholeNumber,
  printResult,
  say,
  showStatus,
  subcommand,
  table,
  type JsonOption,
} from '../terminal.ts';

const oneGpu = () =>
  new Option(
    '--gpu <n>',
    'Use the GPU with this index on the server that you name. It is refused if it is busy or unknown.',
  ).argParser(parseWholeNumber);

/** Returns a function that reads these flags. A command may have a --gpu of its own. */
export function addGpuFlags(command: Command, gpuFlag = oneGpu()): () => GpuChoice {
  command
    .option(
      '--servers <file>',
      'Read the servers from this JSON file. Default: servers.json in the workspace.',
    )
    .option(
      '--server <name>',
      "Use only this server. It is refused if it is unreachable, or lacks the lab's data.",
    )
    .addOption(gpuFlag)
    .option(
      '--force',
      'Take the GPU that --gpu names even if it is busy or unknown. A GPU that MIG splits is still refused.',
    );
  // Commander would take the flag for the negation of a command's own --data.
  const flag = command.createOption(
    '--no-data',
    `The job needs none of the lab's data, so a server with "data_ready": false may take it too.`,
  );
  Object.assign(flag, { negate: false, attributeName: () => 'noData' });
  command.addOption(flag);
  return () => {
    const { servers, server, gpu, force, noData } = command.opts<GpuChoice>();
    return { servers, server, gpu, force, noData };
  };
}

function gpuRow(gpu: GpuView): string[] {
  const { memory_used_mib: used, memory_total_mib: total, utilization_percent: utilization } = gpu;
  const users = gpu.processes?.map(
    (each) => `${ownerOf(each)}${each.age_sec === null ? '' : ` (${formatAge(each.age_sec)})`}`,
  );
  const slices = gpu.slices?.length ? ` Slices: ${gpu.slices.map(({ profile }) => profile).join(', ')}.` : '';
  return [
    String(gpu.index),
    gpu.name ?? MISSING,
    gpu.state,
    `${formatMib(used)} / ${formatMib(total)}`,
    `${utilization === null ? MISSING : `${utilization} %`} ${gpu.pattern ? USE_PATTERN_LABELS[gpu.pattern] : ''}`,
    formatList(users ?? [], 3) || MISSING,
    gpu.reason + slices,
  ];
}

function partitionTable({ partitions }: SlurmView): string {
  const rows = partitions.map(({ name, gpus_free, gpus_total, gpu_types, free_on }) => [
    name,
    `${gpus_free} of ${gpus_total}`,
    formatList(gpu_types, 3) || MISSING,
    formatList(free_on, 4) || MISSING,
  ]);
  return table([['PARTITION', 'FREE GPUS', 'TYPES', 'FREE ON'], ...rows]);
}

function describeServer(server: ServerView): string {
  const { name, reachable, priority, data_ready, gpus, slurm, sessions } = server;
  const traits = [!reachable && 'unreachable', `priority ${priority}`, !data_ready && 'data not ready'];
  const lines = [
    server.error,
    server.hint,
    gpus.length > 0 && table([['GPU', 'NAME', 'STATE', 'MEMORY', 'USE', 'WHO', 'WHY'], ...gpus.map(gpuRow)]),
    slurm?.partitions.length && partitionTable(slurm),
    sessions.ours.length > 0 && `Anneal's tmux sessions: ${formatList(sessions.ours)}`,
    sessions.others.length > 0 && `Other tmux sessions: ${formatList(sessions.others)}`,
    ...server.notes,
  ];
  return `${name} (${traits.filter(Boolean).join(', ')})\n${lines.filter(Boolean).join('\n').replace(/^/gm, '  ')}`.trimEnd();
}

function describeAdapters(adapters: AdapterView[]): string {
  const rows = adapters.map(({ name, detail, reason }) => [name, detail, reason]);
  return `This machine, through WebGPU\n${table([['ADAPTER', 'DRIVER', 'USE'], ...rows]).replace(/^/gm, '  ')}`;
}

function describePick({ pick, reason }: Selection): string {
  if (!pick) return reason;
  return `Pick: GPU ${pick.gpu} of ${pick.server}, ${pick.state}${pick.forced ? ' and forced' : ''}. ${reason}`;
}

export function addGpusCommand(program: Command, call: Call): void {
  const command = subcommand(
    program,
    'gpus',
    "Show every server's GPUs, who is using them, and which one a job would get.",
  );
  const choice = addGpuFlags(command);
  command.action(async (options: JsonOption) => {
    const { attended, emit } = terminalLogin(call);
    showStatus('Observing the GPUs');
    const { notes, ...result } = await call('servers.survey', { ...choice(), attended }, { emit });
    for (const note of notes) say(`note: ${note}`);
    if (result.pick?.forced) say(`warning: this GPU is ${result.pick.state}, and someone may be using it.`);
    const { servers, adapters } = result;
    // Where an adapter is all that there is, "no GPU can be picked" would read as if it could not be used.
    const isAllThereIs =
      adapters.length > 0 && servers.every(({ gpus, slurm, error }) => !gpus.length && !slurm && !error);
    printResult(options, result, () =>
      [
        ...servers.map(describeServer),
        ...(adapters.length > 0 ? [describeAdapters(adapters)] : []),
        ...(isAllThereIs ? [] : [describePick(result)]),
      ].join('\n\n'),
    );
  });
}
