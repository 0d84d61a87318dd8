/** The nodes, GPUs and tasks that a job asks of Slurm, and how its command reaches every node. */
import path from 'node:path';
import type { Server } from '../../servers/config/server.ts';
import type { LaunchSpec } from '../spec/launch-spec.ts';
import { typedLineOf } from '../spec/typed-line.ts';

/** Finds a program among the words of a command line, also by its path. */
const program = (pattern: string) => new RegExp(`(^|[\\s/;&|('"])(${pattern})\\s`);
const PYTHON = String.raw`python[\d.]*`;
const TORCHRUN = String.raw`torchrun|${PYTHON}( -\w)* -m torch\.distributed\.run`;
/** They start a machine's ranks themselves, so srun must start only one of them on each node. */
const LAUNCHER = program(String.raw`torchrun|-m (torch\.distributed|accelerate|deepspeed)\S*`);
/** Within one command of the line. */
const SRUN_PYTHON = program(String.raw`srun\s([^;&|\n]*[\s/])?${PYTHON}`);

/** A server's own flags that would change the size of the allocation. */
const SIZE_FLAG = /^(-[GNn]|--(gpus|gpus-per-(node|task|socket)|nodes|ntasks|ntasks-per-(node|gpu))=)/;
/** The model in "--gres=gpu:a100:1" or "--gpus=a100:1". */
const GPU_TYPE = /^(?:--gres=(?:.*,)?gpu:|-G\s*|--gpus[\w-]*=)(?!\d+(?:,|$))([^:,\s]+)/;

const lineOf = (argv: string[]) => (typedLineOf(argv) ?? argv.join(' ')).replaceAll('\\\n', ' ');

/** torchrun on the first node alone would wait for the others until its time is up. */
export const onEveryNode = (argv: string[], nodes = 1): string[] =>
  nodes > 1 && new RegExp(`^(${TORCHRUN}) `).test([path.posix.basename(argv[0]), ...argv.slice(1)].join(' '))
    ? ['srun', ...argv]
    : argv;

/** A line of bash may do other things too, so srun cannot be put before it. */
export function lacksSrun(argv: string[]): boolean {
  const line = lineOf(onEveryNode(argv, 2));
  return program(TORCHRUN).test(line) && !program('srun').test(line);
}

/** `srun python train.py`, as Lightning has it, expects a task for each GPU. */
function hasTaskPerGpu(argv: string[]): boolean {
  const line = lineOf(argv);
  return SRUN_PYTHON.test(line) && !LAUNCHER.test(line);
}

/** The server's flags, with this job's number of GPUs. They still choose the model, and any other resources. */
function resized(options: string[], gpus: number): string[] {
  const type = options.flatMap((option) => GPU_TYPE.exec(option)?.[1] ?? []).at(-1);
  const given = options.findLast((option) => option.startsWith('--gres='))?.slice('--gres='.length);
  const resources = [
    ...(gpus > 0 ? [`gpu:${type ? `${type}:` : ''}${gpus}`] : []),
    ...(given?.split(',').filter((each) => !/^gpu(:|$)/.test(each)) ?? []),
  ];
  return [
    ...(resources.length > 0 ? [`--gres=${resources.join(',')}`] : []),
    ...options.filter((option) => !option.startsWith('--gres=') && !SIZE_FLAG.test(option)),
  ];
}

/** The flags of sbatch for the job's size, and then the server's own. */
export function allocationFlags(
  { needs, nodes = 1, payload }: LaunchSpec,
  { cpus: granted, options = [] }: NonNullable<Server['slurm']>,
): string[] {
  const gpus = needs ? (needs.count ?? 1) : 0;
  const ranks = Math.max(gpus, 1);
  const cpus = granted ?? ('worker' in payload ? payload.worker.cores : null);
  if (ranks * nodes === 1)
    return [...(cpus ? [`--cpus-per-task=${cpus}`] : []), ...(needs ? ['--gres=gpu:1'] : []), ...options];

  const flags = [`--nodes=${nodes}`];
  // Otherwise no tasks are asked for: Lightning takes SLURM_NTASKS to mean that srun has started its ranks.
  const isTaskPerGpu = 'argv' in payload && hasTaskPerGpu(payload.argv);
  if (isTaskPerGpu) flags.push(`--ntasks-per-node=${ranks}`);
  // Slurm's own default is one CPU for all the ranks. With --mincpus, a site's higher default still holds.
  flags.push(cpus ? `--cpus-per-task=${isTaskPerGpu ? cpus : cpus * ranks}` : `--mincpus=${ranks}`);
  return [...flags, ...resized(options, gpus)];
}
