/** Polls a server about its attempts in one round trip, and appends what their logs and metrics have gained. */
import fs from 'node:fs';
import { writeProgress } from '../../jobs/store/log.ts';
import { bashWords } from '../../servers/transport/shell.ts';
import { failure } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import type { ArtifactsByKind } from '../spec/artifacts.ts';
import type { Placement } from '../spec/launch-spec.ts';
import { filesOf, isUnfinished, Unreachable, type RemoteAttempt } from '../spec/status.ts';
import { serverScript, type RemoteShell } from '../transfer/remote-shell.ts';

const DEADLINE_MS = 90_000;

export interface SentAttempt extends RemoteAttempt {
  placement: Placement;
}

/** The lines that resources/server/poll.sh printed for one attempt, by their first word. */
export type PollResult = Partial<Record<string, string>>;

export const fromBase64 = (base64 = ''): Buffer => Buffer.from(base64, 'base64');

function pollCommand(job: SentAttempt, artifacts: ArtifactsByKind): string {
  const files = filesOf(job);
  // What is here says how far the copy has come, so nothing is lost or doubled whenever it is cut off.
  const offsets = [files.log, files.metrics].map((file) => String(statIfPresent(file)?.size ?? 0));
  const request = (['kill', 'stop'] as const).find((name) => fs.existsSync(files[name])) ?? '';
  const watched = artifacts[job.kind]?.snapshots?.folder ?? [];
  const attempt = `${job.placement.folder}/attempts/${job.attempt}`;
  return `poll ${bashWords([attempt, ...offsets, request].concat(watched))}`;
}

function mirror(job: SentAttempt, { log, metrics, progress }: PollResult): void {
  if (!isUnfinished(job)) return;
  const files = filesOf(job);
  if (log) fs.appendFileSync(files.log, fromBase64(log));
  if (metrics) fs.appendFileSync(files.metrics, fromBase64(metrics));
  if (progress) writeProgress(files.progress, fromBase64(progress));
}

/** The jobs share a work folder. Only one poll of them may be under way. */
export async function poll(
  shell: RemoteShell,
  jobs: SentAttempt[],
  artifacts: ArtifactsByKind,
  querySlurm: boolean,
): Promise<PollResult[]> {
  const { name, setup = '' } = shell.server;
  const { work } = jobs[0].placement;
  const script = [serverScript('common', 'poll'), ...jobs.map((job) => pollCommand(job, artifacts)), 'true'];
  const variables = { work, setup, query_slurm: querySlurm ? 'yes' : '' };
  const output = await shell.run('poll its jobs', script.join('\n'), { variables, deadlineMs: DEADLINE_MS });
  if (output.startsWith('unmounted')) {
    const hint =
      'If its disk is not mounted, wait for that. Otherwise delete the job{terminal: with {setting:forget}}.';
    throw new Unreachable(failure('no-work-folder', `${name} has no ${work}.`, hint));
  }
  const results: PollResult[] = [];
  for (const text of output.split('\n')) {
    const [key] = text.split(' ', 1);
    if (key === 'job') results.push({});
    else if (key && results.length > 0) results[results.length - 1][key] = text.slice(key.length + 1);
  }
  results.forEach((result, index) => mirror(jobs[index], result));
  return results;
}
