/**
 * Copies the logs that other tools write for attempts on one server, as they grow. It works apart from the poll, so that
 * a slow search or a large file holds up no job's status.
 */
import { addCopyNote } from '../../jobs/store/copy-notes.ts';
import { errorCode, failure } from '../../system/errors.ts';
import { isUnfinished, Unreachable } from '../spec/status.ts';
import { serverScript, type RemoteShell } from '../transfer/remote-shell.ts';
import { applyAnswer, copyCommand, dropStaged, noteOn, type Stamps } from './copies.ts';
import { chooseLogs, removeOlderStates, searchLogs, type ChosenLog } from './find-logs.ts';
import { keyOf, type SentAttempt } from './poll.ts';

const DEADLINE_MS = 90_000;
/** A search loads a network disk, so the next one also waits many times as long as it took. */
const SEARCH_MS = 5000;
/** While a job is new, its logs are about to appear. */
const NEW_JOB = { forMs: 60_000, searchMs: 2000 };
const SEARCH_REST = 20;
const LONGEST_SEARCH_REST_MS = 300_000;
/** Between two searches, only the files that were written last are checked. */
const MOST_CHECKED = 16;
/** This machine cannot have a file of that name. */
const NAME_FAULTS = [
  'ENAMETOOLONG',
  'ENOTDIR',
  'EISDIR',
  'EEXIST',
  'ENOTEMPTY',
  'EINVAL',
  'EILSEQ',
  'ENOENT',
];

interface Followed {
  since: number;
  hasEnded: boolean;
  /** The one written last comes first. */
  logs: ChosenLog[];
  stamps: Stamps;
  /** The targets of the copies that are known to lack something. */
  behind: Set<string>;
}

/** Only one of its calls may be under way. */
export class LogCopier {
  private readonly followed = new Map<string, Followed>();
  private searchedAt = 0;
  private restMs = 0;

  /** One round for the jobs that run. True if there is more to copy. */
  async advance(shell: RemoteShell, jobs: SentAttempt[]): Promise<boolean> {
    const keys = jobs.map(keyOf);
    for (const key of this.followed.keys()) if (!keys.includes(key)) this.followed.delete(key);
    if (jobs.length === 0) return false;
    const began = Date.now();
    const isNew = (key: string) => began - (this.followed.get(key)?.since ?? began) < NEW_JOB.forMs;
    if (began - this.searchedAt >= Math.max(this.restMs, keys.some(isNew) ? NEW_JOB.searchMs : SEARCH_MS)) {
      await this.search(shell, jobs, false).finally(() => {
        this.searchedAt = Date.now();
        this.restMs = Math.min(SEARCH_REST * (Date.now() - began), LONGEST_SEARCH_REST_MS);
      });
    }
    return this.copy(shell, jobs, MOST_CHECKED);
  }

  /** Copies all that an attempt which has ended has left. */
  async complete(shell: RemoteShell, job: SentAttempt): Promise<void> {
    const { name } = shell.server;
    this.followed.delete(keyOf(job));
    const [{ absent, isGone }] = await this.search(shell, [job], true);
    // The next poll tells a folder that was deleted from a disk that has failed.
    if (isGone)
      throw new Unreachable(failure('no-job-folder', `${job.placement.folder} is missing on ${name}.`, ''));
    if (absent) note(job, `${name} has no folder ${absent}, in which the job's logs were to be followed.`);
    while (await this.copy(shell, [job], 0));
    this.followed.delete(keyOf(job));
  }

  private async search(shell: RemoteShell, jobs: SentAttempt[], hasEnded: boolean) {
    const searches = await searchLogs(shell, jobs);
    searches.forEach((search, index) => {
      const job = jobs[index];
      const { chosen, notes } = chooseLogs(job, search);
      for (const text of notes) note(job, text);
      const { since = Date.now(), stamps = new Map<string, string>() } = this.followed.get(keyOf(job)) ?? {};
      const changed = chosen.filter(({ target, stamp }) => stamps.get(target) !== stamp);
      const behind = new Set(changed.map(({ target }) => target));
      const logs = chosen.sort((a, b) => b.modifiedSec - a.modifiedSec);
      this.followed.set(keyOf(job), { since, hasEnded, logs, stamps, behind });
    });
    return searches;
  }

  /** Asks for what is behind, and for each job's `checked` newest files. True if something is still behind. */
  private async copy(shell: RemoteShell, jobs: SentAttempt[], checked: number): Promise<boolean> {
    const asked = jobs.flatMap((job) => {
      const followed = isUnfinished(job) && this.followed.get(keyOf(job));
      if (!followed) return [];
      const due = followed.logs.filter(({ target }, rank) => rank < checked || followed.behind.has(target));
      return due.map((log) => ({ job, followed, log }));
    });
    if (asked.length === 0) return false;
    const commands = asked.map(({ log, followed }, index) =>
      copyCommand(String(index), log, followed.stamps),
    );
    const script = [serverScript('copy'), ...commands, 'true'].join('\n');
    const lines = (await shell.run('copy its logs', script, { deadlineMs: DEADLINE_MS })).split('\n');
    const answers = new Map(lines.map((line) => [line.split(' ', 1)[0], line.slice(line.indexOf(' ') + 1)]));
    asked.forEach(({ job, followed, log }, index) => {
      const answer = answers.get(String(index));
      const hasMore = answer !== undefined && isUnfinished(job) && take(job, log, answer, followed);
      followed.behind[hasMore ? 'add' : 'delete'](log.target);
    });
    return asked.some(({ followed }) => followed.behind.size > 0);
  }
}

const note = (job: SentAttempt, text: string) => isUnfinished(job) && addCopyNote(job.folder, text);

/** True if the copy still lacks something. A file that cannot be copied is noted, and keeps no job from ending. */
function take(job: SentAttempt, log: ChosenLog, answer: string, { stamps, hasEnded }: Followed): boolean {
  const where = `${log.name} on ${job.placement.server.name}`;
  try {
    const outcome = applyAnswer(log, answer, stamps);
    const text = noteOn(outcome, log, where, hasEnded);
    if (text) note(job, text);
    if (stamps.has(log.target)) removeOlderStates(log.target);
    return outcome.hasMore ?? false;
  } catch (error) {
    if (!NAME_FAULTS.includes(errorCode(error) ?? '')) throw error;
    dropStaged(log);
    stamps.set(log.target, log.stamp);
    note(job, `${where} is left out, since this machine cannot have a file of that name.`);
    return false;
  }
}
