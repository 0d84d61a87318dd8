/** `anneal sweep run` and `resume`. */
import { Option, type Command } from 'commander';
import type { Call } from '../../../core/api/api.ts';
import { isActive } from '../../../core/jobs/store/job-state.ts';
import { isRemote } from '../../../core/launch/spec/where-flags.ts';
import { parseNumbers, splitList } from '../../../core/sweep/design/axes.ts';
import { withPreset } from '../../../core/sweep/design/design.ts';
import type { SweepRequest } from '../../../core/sweep/design/schema.ts';
import { refusal } from '../../../core/system/errors.ts';
import { userPath } from '../../../core/system/paths.ts';
import { plural } from '../../../core/system/units.ts';
import { shellLine } from '../../../core/train/settings/command-line.ts';
import { SETTING_NAMES, type Settings } from '../../../core/train/settings/settings.ts';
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
  givenSettings,
  presetOption,
  withFetchedTokenizer,
  type SourceOptions,
} from '../../setting-options.ts';
import { printResult, say, sayNotes, subcommand, type JsonOption } from '../../terminal.ts';
import { offerMicromamba } from '../engines.ts';
import { addTextOptions, type TextOptions } from '../models.ts';
import { followSweep, unfinished } from './follow.ts';
import { BUDGETS_HELP, costText, sweepSettingOption } from './plan.ts';
import { showSweep } from './show.ts';

interface RunOptions extends JsonOption, Partial<TextOptions>, SourceOptions, Partial<Settings> {
  preset?: string;
  budgets?: string;
  settings?: string;
  lrs?: string;
  seeds?: string;
  file?: string;
  out?: string;
  name?: string;
  initFrom?: string;
  resume?: string;
  decayOnly?: boolean;
  trunkOnly?: boolean;
  dryRun?: boolean;
  detach?: boolean;
}

/** Flags take the place of the file's keys. */
async function requestFrom(call: Call, options: RunOptions): Promise<SweepRequest> {
  const { file, data, valData, mix, field, encoding, name, resume } = options;
  const base = file === undefined ? { data: [], settings: {} } : await call('sweeps.readFile', { file });
  const numbers = (flag: 'budgets' | 'lrs' | 'seeds') =>
    options[flag] === undefined ? undefined : parseNumbers(options[flag], `{setting:${flag}}`);
  if (options.settings?.trim() === '')
    throw refusal('bad-list', '{setting:settings} is empty.', 'Give sizes such as 128-4-4.');
  const flags = {
    ...{ data, valData, mix, field, encoding, name },
    file: file && userPath(file),
    out: resume === undefined ? options.out : (await findSweep(call, resume)).folder,
    initFrom: options.initFrom && (await pathOrJobFolder(call, options.initFrom)),
    budgets: numbers('budgets'),
    sizes: options.settings && splitList(options.settings),
    rates: numbers('lrs'),
    seeds: numbers('seeds'),
    where: whereFrom(options),
    only: options.decayOnly ? 'decay' : options.trunkOnly ? 'trunk' : undefined,
  };
  if (flags.where?.remoteData) base.data = [];
  const request: SweepRequest = {
    ...base,
    settings: await withFetchedTokenizer(call, { ...base.settings, ...givenSettings(options) }),
  };
  if (options.lr !== undefined) delete request.rates;
  if (options.seed !== undefined) delete request.seeds;
  const given = Object.fromEntries(Object.entries(flags).filter(([, value]) => value !== undefined));
  return withPreset({ ...request, ...given }, options.preset);
}

async function printDryRun(call: Call, request: SweepRequest, options: JsonOption): Promise<void> {
  const { plan, jobs, obstacle } = await call('sweeps.plan', request);
  const notes = [...plan.notes, ...(obstacle ? [`It could not start now. ${obstacle.message}`] : [])];
  sayNotes(notes);
  if (plan.budgets) say(`Each trunk costs ${costText(plan.budgets, ` ${plan.settings.unit}`)}.`);
  const own = 'own' in plan.trainer;
  const lines = jobs.map(({ name, stage, after, command }) => {
    const part = own ? `: the ${stage === 'trunk' ? 'stable part' : 'decay'} of this run` : '';
    return `# ${name}${after.length > 0 ? `, after ${after.join(', ')}` : ''}${part}\n${shellLine(command)}`;
  });
  const dir = 'command' in plan.trainer ? plan.trainer.command.dir : null;
  const branches = plan.wanted.map(({ tag, trunk, budget, branch, decay }) => ({
    tag,
    trunk,
    budget,
    branch,
    decay,
  }));
  const commands = jobs.map(({ name, after, command }) => ({ name, after, command }));
  printResult(options, { dry_run: true, dir, branches, jobs: commands, notes }, () =>
    jobs.length === 0
      ? '# Nothing is left to do.'
      : [...(dir ? [`# In ${JSON.stringify(dir)}`] : []), ...lines].join('\n'),
  );
}

async function run(call: Call, options: RunOptions): Promise<void> {
  const request = await requestFrom(call, options);
  if (options.dryRun) return printDryRun(call, request, options);
  const installs =
    request.data.length > 0 && request.settings.engine !== 'portable' && !isRemote(request.where);
  const downloadMicromamba = installs && (await offerMicromamba(call));
  const { attended, emit } = terminalEvents(call);
  const { id, folder, tags, queued, notes } = await askingToUpload(request.where, (where) =>
    call(
      'sweeps.start',
      { ...request, where, downloadMicromamba, attended, adoptEnvironment: true },
      { emit },
    ),
  );
  sayNotes(notes);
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
  )
    .option('--budgets <list>', BUDGETS_HELP)
    .option(
      '--settings <list>',
      'Model sizes as hidden-depth-heads, such as 64-2-2,128-4-4. Each has its own trunk. Default: the size that --n-embd, --n-layer and --n-head give.',
    )
    .option('--lrs <list>', 'Learning rates, such as 1e-3,3e-3. Each size is trained at each. Default: --lr.')
    .option(
      '--seeds <list>',
      'Seeds, such as 1,2,3. Each size and rate is trained with each, for a mean and a standard deviation. Default: --seed.',
    )
    .option(
      '--file <sweep.json>',
      'Read the sweep from a JSON file, which may name a trainer of your own. Flags override its keys.',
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
