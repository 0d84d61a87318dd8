/** `anneal sweep run` and `resume`. */
import { Option, type Command } from 'commander';
import type { Call } from '../../../core/api/api.ts';
import { isActive } from '../../../core/jobs/store/job-state.ts';
import { isRemote } from '../../../core/launch/spec/where-flags.ts';
import { branchesByTrunk } from '../../../core/sweep/design/design.ts';
import { withPreset } from '../../../core/sweep/design/shared-settings.ts';
import type { SweepRequest } from '../../../core/sweep/design/schema.ts';
import { hasVariants, planTree } from '../../../core/sweep/design/tree.ts';
import { valuesOf } from '../../../core/sweep/design/vary.ts';
import { userPath } from '../../../core/system/paths.ts';
import { plural } from '../../../core/system/units.ts';
import { shellLine } from '../../../core/train/settings/command-line.ts';
import { SETTING_NAMES } from '../../../core/train/settings/settings.ts';
import { findSweep, pathOrJobFolder } from '../../job-names.ts';
import {
  addFolderFlags,
  addServerFlags,
  askingToUpload,
  handOver,
  terminalEvents,
  whereFrom,
} from '../../remote.ts';
import {
  addSourceOptions,
  presetOption,
  withFetchedTokenizer,
  type SourceOptions,
} from '../../setting-options.ts';
import { parseWholeNumber, printResult, say, sayNotes, subcommand, type JsonOption } from '../../terminal.ts';
import { offerMicromamba } from '../engines.ts';
import { addTextOptions, type TextOptions } from '../models.ts';
import { followSweep, unfinished } from './follow.ts';
import { addGridOptions, gridRequest, type GridOptions } from './grid.ts';
import { sweepSettingOption } from './plan.ts';
import { showSweep } from './show.ts';
import { costText, totalText, treeJson, treeText } from './tree.ts';

interface RunOptions extends JsonOption, Partial<TextOptions>, SourceOptions, GridOptions {
  preset?: string;
  tasks?: string[];
  branchFrom?: string;
  out?: string;
  name?: string;
  initFrom?: string;
  resume?: string;
  gpus?: number;
  nodes?: number;
  decayOnly?: boolean;
  trunkOnly?: boolean;
  dryRun?: boolean;
  detach?: boolean;
}

async function requestFrom(call: Call, options: RunOptions): Promise<SweepRequest> {
  const { file, data, valData, mix, field, encoding, name, tasks, resume, gpus, nodes } = options;
  const request = await gridRequest(call, options);
  const flags = {
    ...{ data, valData, mix, field, encoding, name, tasks, gpus, nodes },
    file: file && userPath(file),
    out: resume === undefined ? options.out : (await findSweep(call, resume)).folder,
    initFrom: options.initFrom && (await pathOrJobFolder(call, options.initFrom)),
    branchFrom: options.branchFrom && (await pathOrJobFolder(call, options.branchFrom)),
    settings: await withFetchedTokenizer(call, request.settings),
    where: whereFrom(options),
    only: options.decayOnly ? 'decay' : options.trunkOnly ? 'trunk' : undefined,
  };
  if (flags.where?.remoteData) request.data = [];
  const given = Object.fromEntries(Object.entries(flags).filter(([, value]) => value !== undefined));
  return withPreset({ ...request, ...given }, options.preset);
}

const PARTS = {
  trunk: ': the stable part of this run',
  decay: ': the decay of this run',
  stage: '',
  scoring: '',
};

async function printDryRun(call: Call, request: SweepRequest, options: JsonOption): Promise<void> {
  const { plan, jobs, obstacle } = await call('sweeps.plan', request);
  const notes = [...plan.notes, ...(obstacle ? [`It could not start now. ${obstacle.message}`] : [])];
  sayNotes(notes);
  const tree = planTree(plan);
  if (hasVariants(plan)) say(`${treeText(tree)}\n${totalText(tree, plan.settings.unit)}`);
  else if (plan.budgets) say(`Each trunk costs ${costText(plan.budgets, ` ${plan.settings.unit}`)}.`);
  const lines = jobs.map(({ name, stage, after, command }) => {
    const part = 'own' in plan.trainer ? PARTS[stage] : '';
    return `# ${name}${after.length > 0 ? `, after ${after.join(', ')}` : ''}${part}\n${shellLine(command)}`;
  });
  const dir = 'command' in plan.trainer ? plan.trainer.command.dir : null;
  const branches = branchesByTrunk(plan.trunks, plan.wanted).flatMap(([trunk, own]) =>
    own.map((each) => {
      const { tag, budget, branch, decay, variant = null } = each;
      const values = valuesOf(Object.keys(plan.vary ?? {}), trunk, each);
      return { tag, trunk: trunk.name, budget, branch, decay, values, variant };
    }),
  );
  const commands = jobs.map(({ name, after, command }) => ({ name, after, command }));
  printResult(options, { dry_run: true, dir, branches, jobs: commands, ...treeJson(tree), notes }, () =>
    jobs.length === 0
      ? '# Nothing is left to do.'
      : [...(dir ? [`# In ${JSON.stringify(dir)}`] : []), ...lines].join('\n'),
  );
}

async function run(call: Call, options: RunOptions): Promise<void> {
  return runSweep(call, await requestFrom(call, options), options);
}

export async function runSweep(call: Call, request: SweepRequest, options: RunOptions): Promise<void> {
  if (options.dryRun) return printDryRun(call, request, options);
  const installs = (request.data.length > 0 || request.branchFrom !== undefined) && !isRemote(request.where);
  const downloadMicromamba = installs && (await offerMicromamba(call, request.settings));
  const { attended, emit } = terminalEvents(call);
  const { id, folder, tags, queued, notes, tree, unit } = await askingToUpload(request.where, (where) =>
    call(
      'sweeps.start',
      { ...request, where, downloadMicromamba, attended, adoptEnvironment: true },
      { emit },
    ),
  );
  sayNotes(notes);
  if (tree && queued > 0) say(totalText(tree, unit));
  say(
    `sweep ${id} in ${folder}: ${queued > 0 ? `${plural(queued, 'job')} to run` : 'nothing is left to run'}`,
  );
  const jobs = await handOver(call, id);
  const servers = new Set(jobs.flatMap(({ remote, state }) => (isActive(state) && remote?.server) || []));
  if (servers.size > 0)
    say(`It is on ${[...servers].join(' and ')}, and goes on there without this machine.`);
  const report = options.detach ? await call('sweeps.get', { id }) : await followSweep(call, id);
  const failure = options.detach && isActive(report.state) ? null : unfinished(report);
  await showSweep(call, report, options, { tags, notes, brief: options.detach, failure });
  if (failure) throw failure;
}

export function addRunCommands(sweep: Command, call: Call): void {
  const command = subcommand(
    sweep,
    'run',
    'Run a sweep and fit its scaling law. Run it again with the same --out to finish it, or to add to it.',
  );
  addGridOptions(command)
    .option(
      '--tasks <files...>',
      'Multiple-choice files, on which every branch and stage is scored when it ends.',
    )
    .option(
      '--out <folder>',
      "The sweep's folder. If it holds a sweep, the flags that you leave out keep that sweep's values. Default: a new folder in the workspace.",
    )
    .option('--name <text>', "The sweep's name in lists. Default: the name of its folder, or of its text.")
    .option(
      '--init-from <checkpoint>',
      "Start every trunk from this checkpoint, or from a run's, in place of random weights.",
    )
    .option(
      '--branch-from <checkpoint>',
      "Decay from this stored checkpoint, with its optimizer's state, and train no trunk. Each budget is then the length of a decay. The text, the rate and the other settings default to those of its run.",
    )
    .addOption(
      new Option('--resume <sweep>', 'As --out, for a sweep given by its folder, id or name.').conflicts(
        'out',
      ),
    )
    .addOption(
      new Option(
        '--decay-only',
        'Run only the decays, from trunks that exist. If a branch checkpoint is missing, nothing starts.',
      ).conflicts('trunkOnly'),
    )
    .option('--trunk-only', 'Train the trunk to every branch point, and leave the decays for later.')
    .option('--dry-run', 'Print the command of every job that is still to do, and run none.')
    .option('--detach', "Queue the jobs, print the sweep's id and return at once.");
  addSourceOptions(addTextOptions(command, false));
  addServerFlags(
    command,
    'Where to run: local, auto, a server, a list of servers, or a server for each model size, as in 128-4-4=gpu1,256-4-4=gpu2.',
  );
  command
    .option(
      '--gpus <n>',
      "The number of GPUs that each job of your own trainer takes on its server, or on each of its nodes. Default: 1, or the sweep's.",
      parseWholeNumber,
    )
    .option(
      '--nodes <n>',
      "The number of nodes that each job of your own trainer takes under Slurm. Default: 1, or the sweep's.",
      parseWholeNumber,
    );
  addFolderFlags(command).addOption(new Option('--wait', 'A sweep always waits for GPUs.').hideHelp());
  command.addOption(presetOption());
  for (const name of SETTING_NAMES) {
    const option = sweepSettingOption(name);
    command.addOption(option.hideHelp(name === 'steps' || name === 'schedule'));
  }
  command.action((options: RunOptions) => run(call, options));

  subcommand(sweep, 'resume <sweep>', 'Finish a sweep, given by its folder, id or name.')
    .option('--detach', "Queue the jobs, print the sweep's id and return at once.")
    .action((resume: string, options: RunOptions) => run(call, { ...options, resume }));
}
