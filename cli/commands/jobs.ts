/** `anneal jobs`, `logs`, `stop` and `delete`. */
import type { Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import { describeDelay, describeLocation } from '../../core/jobs/store/job-state.ts';
import type { JobStatus } from '../../core/jobs/store/state.ts';
import { describeProgress } from '../../core/system/progress.ts';
import { addDeletionFlags, deleteAfterAsking, type DeleteOptions } from '../deletion.ts';
import { idOf, jobOrSweep } from '../job-names.ts';
import { reconnect, stopPending } from '../remote.ts';
import {
  problemJson,
  printable,
  printResult,
  say,
  sayNotes,
  sayProblem,
  subcommand,
  table,
  type JsonOption,
} from '../terminal.ts';
import { stopSweep } from './sweep/manage.ts';

function jobJson(job: JobStatus) {
  const { id, name, kind, state, exitCode, attempt, createdAt, endedAt, folder, sweep, problem, remote } =
    job;
  return {
    id,
    name,
    kind,
    state,
    exit_code: exitCode,
    attempts: attempt,
    created_at: createdAt,
    ended_at: endedAt,
    folder,
    sweep,
    server: remote?.server ?? null,
    gpu: remote?.gpu ?? null,
    slurm_id: remote?.slurmId ?? null,
    note: describeDelay(remote),
    progress: job.activity,
    notes: job.damage,
    error: problemJson(problem),
  };
}

export function addJobCommands(program: Command, call: Call): void {
  subcommand(
    program,
    'jobs',
    'List the jobs of the workspace: runs, commands, studies, packs and the jobs of sweeps, here and on servers.',
  ).action(async (options: JsonOption) => {
    await call('launches.catchUp', {});
    const jobs = await call('jobs.list', {});
    sayNotes(jobs.flatMap(({ damage }) => damage));
    const rows = jobs.map(({ id, name, state, folder, remote, activity }) => [
      id,
      name.replace(/\s+/g, ' '),
      state,
      remote ? describeLocation(remote) : 'here',
      folder,
      activity ? describeProgress(activity) : '',
    ]);
    const progress = jobs.some(({ activity }) => activity) ? 'PROGRESS' : '';
    printResult(options, jobs.map(jobJson), () =>
      jobs.length
        ? table([['ID', 'NAME', 'STATE', 'WHERE', 'FOLDER', progress], ...rows])
        : 'No jobs yet. `anneal train --data FILE` starts one.',
    );
  });

  subcommand(program, 'logs <id>', "Print a job's log. A job is given by its id, its folder or its name.")
    .option('-f, --follow', 'Keep printing new lines until the job ends.')
    .action(async (job: string, options: JsonOption & { follow?: boolean }) => {
      const id = await idOf(call, job);
      await reconnect(call, id);
      let log = '';
      const emit = (text: string) =>
        void (options.json ? (log += text) : process.stdout.write(printable(text)));
      const status = await call('jobs.log', { id, follow: options.follow ?? false }, { emit });
      if (status.problem) sayProblem(status.problem);
      if (status.remote?.lost) say(`warning: the log may be behind. ${status.remote.lost.message}`);
      printResult(options, { ...jobJson(status), log }, () => '');
    });

  subcommand(program, 'stop <id>', 'Stop a job or a sweep, and wait until it has saved.')
    .option(
      '--force',
      'Kill it at once, without waiting for a save. A run loses the steps since its last checkpoint.',
    )
    .action(async (job: string, options: JsonOption & { force?: boolean }) => {
      const { id, isSweep } = await jobOrSweep(call, job);
      if (isSweep) return stopSweep(call, id, options);
      await call('jobs.stop', { id, force: options.force });
      await reconnect(call, id);
      const status = await call('jobs.log', { id, follow: true, lastAttemptOnly: true, untilLost: true });
      printResult(options, jobJson(status), () => `${id} is ${status.state}.`);
      if (status.remote?.lost) throw stopPending(status.remote.lost);
    });

  addDeletionFlags(
    subcommand(
      program,
      'delete <id>',
      "Delete a job's checkpoints, metrics and log, here and on its server. Your other files in its folder stay, and so does what a study or a pack wrote.",
    ),
  ).action(async (job: string, options: DeleteOptions) => {
    const { id, name } = await call('runs.get', { id: await idOf(call, job) });
    await deleteAfterAsking(call, 'runs', id, `"${name}"`, options);
  });
}
