/** `anneal doctor` and `anneal runtime install`. */
import type { Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import type { Diagnosis, Availability } from '../../core/engines/doctor.ts';
import { ENGINE_LABELS, ENGINE_NAMES, type EngineRequest } from '../../core/engines/interface/names.ts';
import type { InstallProgress } from '../../core/engines/runtime/install.ts';
import { describeSize, installObstacle, type RuntimeVariant } from '../../core/engines/runtime/runtime.ts';
import { formatCpu } from '../../core/system/units.ts';
import { confirm, printResult, say, showStatus, subcommand, table, type JsonOption } from '../terminal.ts';

export function installReporter(): (progress: InstallProgress) => void {
  let announced = '';
  return ({ step, steps, text, detail }) => {
    if (text !== announced) say(`[${step}/${steps}] ${(announced = text)}`);
    showStatus(detail);
  };
}

/** Asks, on a terminal, if the runtime has to be installed and there is no tool to do it with. */
export async function offerMicromamba(
  call: Call,
  { engine, device }: Partial<EngineRequest> = {},
): Promise<boolean> {
  if (!process.stdin.isTTY) return false;
  // A request that cannot be met is refused by the work that follows.
  const forecast = await call('engines.forecast', { engine, device }).catch(() => null);
  if (!forecast?.needsMicromamba) return false;
  return confirm(
    'The runtime is installed with micromamba, which is not on the PATH. Download it from its GitHub release?',
  );
}

function describe({ version, workspace, runtime_folder, engines, devices: { cpu, gpu } }: Diagnosis): string {
  const rows = (name: string, { available, detail, remedy }: Availability) => [
    [name, available ? 'yes' : 'no', detail],
    ...(remedy ? [['', '', remedy]] : []),
  ];
  return table([
    ['Anneal', '', version],
    ...ENGINE_NAMES.flatMap((name) => rows(ENGINE_LABELS[name], engines[name])),
    ['CPU', 'yes', formatCpu(cpu)],
    ...rows('GPU', gpu),
    ['Workspace', '', workspace],
    ['Runtimes', '', runtime_folder],
  ]);
}

export function addEngineCommands(program: Command, call: Call): void {
  subcommand(
    program,
    'doctor',
    'Try each engine and device, and say how to get those that are missing.',
  ).action(async (options: JsonOption) => {
    const diagnosis = await call('engines.doctor', {});
    printResult(options, diagnosis, () => describe(diagnosis));
  });

  const runtime = program
    .command('runtime')
    .description('Manage the runtimes that the engines compute with.');
  subcommand(
    runtime,
    'install',
    "Install the CPU's runtime, and any other that a flag names, if it is missing. It needs no root.",
  )
    .option(
      '--cuda',
      `Also install XLA for NVIDIA GPUs: ${describeSize('cuda')}. The install itself needs no driver.`,
    )
    .option(
      '--tensorflow-cuda',
      `Also install TensorFlow's CUDA build, for --engine native on a GPU: ${describeSize('tensorflow-cuda')}.`,
    )
    .option(
      '--download-micromamba',
      'If there is no conda tool on the PATH, fetch micromamba from its GitHub release.',
    )
    .action(
      async (
        options: JsonOption & Partial<Record<'cuda' | 'tensorflowCuda' | 'downloadMicromamba', boolean>>,
      ) => {
        const downloadMicromamba =
          options.downloadMicromamba ??
          (await offerMicromamba(call, options.cuda ? {} : { engine: 'native', device: 'cpu' }));
        const runtimes: { runtime: string; folder: string }[] = [];
        // Linux on Arm can have XLA's plugin, but no TensorFlow.
        const variants: RuntimeVariant[] = options.cuda && installObstacle('cpu') ? [] : ['cpu'];
        if (options.cuda) variants.push('cuda');
        if (options.tensorflowCuda) variants.push('tensorflow-cuda');
        for (const variant of variants) {
          runtimes.push(
            await call('engines.install', { variant, downloadMicromamba }, { emit: installReporter() }),
          );
        }
        printResult(options, { runtimes }, () =>
          runtimes.map(({ folder }) => `Installed in ${folder}`).join('\n'),
        );
      },
    );
}
