/** `anneal jobs`, `logs`, `stop`, `tag`, `note` and `delete`. */
import type { Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import { ALERT_LABELS } from '../../core/jobs/store/alert-words.ts';
import type { AnnotatedJob } from '../../core/jobs/store/annotations.ts';
import { describeDelay, describeLocation, gpusOf } from '../../core/jobs/store/job-state.ts';
import { parseTags, type AnnotationChange } from '../../core/jobs/store/tags.ts';
import { IMPORT_KIND } from '../../core/metrics/job-series.ts';
import { refusal } from '../../core/system/errors.ts';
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

const ALERTS_MS = 1000;

function jobJson(job: AnnotatedJob) {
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
    gpus: gpusOf(remote),
    slurm_id: remote?.slurmId ?? null,
    note: describeDelay(remote),
    progress: job.activity,
    notes: job.damage,
    error: problemJson(problem),
    alerts: job.alerts.map(({ kind, message }) => ({ kind, message })),
    tags: job.annotations.tags,
    user_note: job.annotations.note,
  };
}

function addAnnotationCommands(program: Command, call: Call): void {
  async function annotate(job: string, change: AnnotationChange) {
    const id = await idOf(call, job);
    await call('jobs.annotate', { ids: [id], ...change });
    const { annotations, damage } = await call('runs.get', { id });
    sayNotes(damage);
    return { id, tags: annotations.tags, user_note: annotations.note };
  }

  subcommand(program, 'tag <id> [tags...]', 'Add tags to a job, and print all that it has.')
    .option('--remove', 'Remove these tags instead.')
    .action(async (job: string, tags: string[], options: JsonOption & { remove?: boolean }) => {
      if ((options.remove || tags.length > 0) && parseTags(tags).length === 0)
        throw refusal('bad-tag', 'No tag is given.', 'Name one or more after the job.');
      const result = await annotate(job, options.remove ? { remove: tags } : { add: tags });
      printResult(options, result, () => result.tags.join(', ') || `${result.id} has no tags.`);
    });

  subcommand(
    program,
    'note <id> [text]',
    "Replace a job's note, or print it if no text is given. An empty text removes it.",
  ).action(async (job: string, note: string | undefined, options: JsonOption) => {
    const result = await annotate(job, { note });
    printResult(options, result, () => result.user_note || `${result.id} has no note.`);
  });
}

export function addJobCommands(program: Command, call: Call): void {
  subcommand(
    program,
    'jobs',
    'List the jobs of the workspace: runs, commands, studies, packs and the jobs of sweeps, here and on servers.',
  )
    .option(
      '--tag <tag>',
      'List only the jobs with this tag. Given several times, only those that have them all.',
      (tag: string, earlier: string[] = []) => [...earlier, tag],
    )
    .action(async (options: JsonOption & { tag?: string[] }) => {
      const wanted = parseTags(options.tag ?? []);
      if (options.tag && wanted.length === 0) throw refusal('bad-tag', 'The tag is blank.', 'Name one.');
      await call('launches.catchUp', {});
      const jobs = (await call('jobs.list', {})).filter(({ annotations }) =>
        wanted.every((tag) => annotations.tags.includes(tag)),
      );
      const hasTags = jobs.some(({ annotations }) => annotations.tags.length > 0);
      sayNotes(jobs.flatMap(({ damage }) => damage));
      const rows = jobs.map(({ id, name, kind, state, folder, remote, activity, annotations, alerts }) => [
        id,
        name.replace(/\s+/g, ' '),
        [state, ...alerts.map(({ kind }) => ALERT_LABELS[kind])].join(', '),
        remote ? describeLocation(remote) : kind === IMPORT_KIND ? 'imported' : 'here',
        folder,
        ...(hasTags ? [annotations.tags.join(', ')] : []),
        activity ? describeProgress(activity) : '',
      ]);
      const progress = jobs.some(({ activity }) => activity) ? 'PROGRESS' : '';
      printResult(options, jobs.map(jobJson), () =>
        jobs.length
          ? table([
              ['ID', 'NAME', 'STATE', 'WHERE', 'FOLDER', ...(hasTags ? ['TAGS'] : []), progress],
              ...rows,
            ])
          : options.tag
            ? `No job is tagged ${wanted.join(' and ')}.`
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
      const told = new Set<string>();
      function warn({ alerts }: AnnotatedJob): void {
        for (const { kind, message } of alerts) if (!told.has(kind)) say(`warning: ${message}`);
        for (const { kind } of alerts) told.add(kind);
      }
      // The call for the log reports whatever is wrong with the job.
      const poll = () => void call('runs.get', { id }).then(warn, () => {});
      const polling = options.follow ? setInterval(poll, ALERTS_MS) : undefined;
      const status = await call('jobs.log', { id, follow: options.follow ?? false }, { emit }).finally(() =>
        clearInterval(polling),
      );
      warn(status);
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

  addAnnotationCommands(program, call);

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
