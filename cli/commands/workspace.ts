/** The commands `anneal settings` and `anneal disk`. */
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import { COMPUTE, MAX_IDLE_MINUTES, type Preferences } from '../../core/preferences/store.ts';
import { formatBytes } from '../../core/system/units.ts';
import { CLEANUP_KIND_NAMES, CLEANUP_KINDS, type CleanupKind } from '../../core/workspace/cleanup-kinds.ts';
import { printResult, say, sayNotes, subcommand, table, type JsonOption } from '../terminal.ts';

interface SettingsOptions extends JsonOption {
  workspace?: string;
  compute?: Preferences['compute'];
  notify?: string;
  keepAwake?: string;
  idleMinutes?: number;
}

const switchOption = (flag: string, help: string) =>
  new Option(`${flag} <choice>`, help).choices(['on', 'off']);
const isOn = (choice: string | undefined) => (choice === undefined ? undefined : choice === 'on');

function parseMinutes(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) <= MAX_IDLE_MINUTES) return Number(text);
  throw new InvalidArgumentError(`Give a number from 0 to ${MAX_IDLE_MINUTES}.`);
}

export function addWorkspaceCommands(program: Command, call: Call): void {
  subcommand(program, 'settings', 'Show the settings, or change them.')
    .option(
      '--workspace <folder>',
      'The workspace to open from now on: a new or empty folder, or another workspace. Nothing is moved, and ANNEAL_HOME overrides it.',
    )
    .addOption(
      new Option(
        '--compute <choice>',
        'What a job on this machine uses if its engine and device are auto: the fastest available (auto, the default), never a GPU (cpu), or the portable engine.',
      ).choices(COMPUTE),
    )
    .addOption(
      switchOption(
        '--notify',
        'Whether the window shows a notification when a job ends or gets an alert. It is on at first.',
      ),
    )
    .addOption(
      switchOption(
        '--keep-awake',
        'Whether this machine stays awake while a job runs on it. It is on at first.',
      ),
    )
    .option(
      '--idle-minutes <minutes>',
      "How long a job's GPU may be idle before the job gets an alert. It is 10 at first, and 0 turns that alert off.",
      parseMinutes,
    )
    .action(async (options: SettingsOptions) => {
      const changes = { ...options, notify: isOn(options.notify), keepAwake: isOn(options.keepAwake) };
      const { keepAwake, idleMinutes, ...settings } = await call('workspace.settings', changes);
      printResult(options, { ...settings, keep_awake: keepAwake, idle_minutes: idleMinutes }, () =>
        table([
          ['--workspace', settings.next_workspace ?? settings.workspace],
          ['--compute', settings.compute],
          ['--notify', settings.notify ? 'on' : 'off'],
          ['--keep-awake', keepAwake ? 'on' : 'off'],
          ['--idle-minutes', String(idleMinutes)],
        ]),
      );
    });

  subcommand(program, 'disk', "Show what the workspace's disk is used for, or free some of it.")
    .addOption(
      new Option('--clean <kinds...>', 'Delete these kinds of files first, without asking.').choices(
        CLEANUP_KIND_NAMES,
      ),
    )
    .option(
      '--forget-missing',
      'First stop listing the runs and sweeps whose folders cannot be found, so that what they needed can be cleaned up.',
    )
    .action(async (options: JsonOption & { clean?: CleanupKind[]; forgetMissing?: boolean }) => {
      if (options.forgetMissing) await call('workspace.forgetMissing', {});
      const kept: string[] = [];
      const emit = (note: string) => void kept.push(note);
      const freed = options.clean ? await call('workspace.clean', { kinds: options.clean }, { emit }) : 0;
      if (options.clean) say(`Freed ${formatBytes(freed)}.`);
      const usage = await call('workspace.disk', {});
      const notes = [...new Set([...kept, ...usage.notes])];
      sayNotes(notes);
      printResult(options, { ...usage, freed, notes }, () =>
        [
          table(
            Object.entries({ ...usage.used, 'Native runtimes': usage.runtimes, Free: usage.free }).map(
              ([what, bytes]) => [what, formatBytes(bytes)],
            ),
          ),
          table(
            CLEANUP_KIND_NAMES.map((kind) => [
              `--clean ${kind}`,
              formatBytes(usage.spare[kind]),
              CLEANUP_KINDS[kind].help,
            ]),
          ),
        ].join('\n\n'),
      );
    });
}
