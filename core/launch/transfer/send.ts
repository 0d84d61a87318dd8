/**
 * Uploads a batch of attempts to a server and hands them to tmux or Slurm. Every step may be repeated, so a batch
 * that was cut off is simply sent again.
 */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { STOPPED, hasJob, jobFiles, readSpec } from '../../jobs/store/folder.ts';
import { isActive } from '../../jobs/store/job-state.ts';
import { attemptState } from '../../jobs/store/state.ts';
import type { Server } from '../../servers/config/server.ts';
import { slurmTarget } from '../../servers/config/slurm-options.ts';
import { bashWords } from '../../servers/transport/shell.ts';
import { failure, refusal } from '../../system/errors.ts';
import { replaceFile } from '../../system/files.ts';
import { formatBytes } from '../../system/units.ts';
import { OUTPUT_FOLDER, type Upload } from '../spec/artifacts.ts';
import { readPlacement, writePlacement, type LaunchSpec } from '../spec/launch-spec.ts';
import {
  NO_DELAY,
  recordEnd,
  filesOf,
  isUnfinished,
  updateStatus,
  type RemoteAttempt,
} from '../spec/status.ts';
import { supportBundle, workerBundle } from './bundle.ts';
import { codeUploads } from './code.ts';
import { commandFile, type AllowedGpu, type Command } from './command-file.ts';
import { sortLeftovers } from './leftovers.ts';
import { checkProvision, provision, type ProvisionTarget, type Provisioned } from './provision.ts';
import { nulList, serverScript, type RemoteShell } from './remote-shell.ts';
import { removeOnServer } from './server-files.ts';
import { readServerInfo, serverPath, type ServerInfo } from './server-info.ts';
import { missingOnServer, upload } from './upload.ts';

export interface OutgoingAttempt extends RemoteAttempt {
  spec: LaunchSpec;
  cards: AllowedGpu[];
}

const FIND_STALE = `while IFS= read -r -d '' job && IFS= read -r -d '' id; do
  if [[ ! -e $job/job.json ]] || grep -qF "\\"id\\": \\"$id\\"" "$job/job.json"; then printf 0; else printf 1; fi
done`;

/** A folder may still hold a job that was deleted or replaced on this machine. What its command wrote stays. */
async function clearStale(shell: RemoteShell, work: string, jobs: OutgoingAttempt[]): Promise<void> {
  const folderOf = ({ spec }: OutgoingAttempt) => `${work}/${spec.path}`;
  const input = nulList(jobs.flatMap((job) => [folderOf(job), readSpec(job.folder).id]));
  const marks = await shell.run('look for an earlier job', FIND_STALE, { input });
  for (const job of jobs.filter((_, index) => marks[index] === '1')) {
    const remote = { work, folder: folderOf(job) };
    const kinds = job.artifacts ? [job.artifacts] : [];
    const { own } = await sortLeftovers(shell, { local: job.folder, remote, sync: null }, kinds);
    await removeOnServer(shell, remote.folder, own);
  }
}

const attemptPath = (job: string, attempt: number) => `${job}/attempts/${attempt}`;

/** A sweep's jobs share one copy of the code. */
export function workingFolder(spec: Pick<LaunchSpec, 'dir' | 'sync' | 'path'>, info: ServerInfo): string {
  if (spec.dir !== null || spec.sync === null) return serverPath(spec.dir ?? '~', info);
  const [kind, id] = spec.path.split('/');
  return `${info.work}/${kind}/${id}/${kind === 'jobs' ? OUTPUT_FOLDER : 'code'}`;
}

function dependenciesOf({ folder, spec }: OutgoingAttempt) {
  return (readSpec(folder).needs ?? []).map((need) => {
    const local = path.resolve(folder, need.folder);
    const { attempt = 0, state = 'stopped' } = hasJob(local) ? attemptState(local) : {};
    return { ...need, local, path: path.posix.join(spec.path, need.folder), attempt, state };
  });
}

/** Each after those that it needs. */
function inOrder(jobs: OutgoingAttempt[]): OutgoingAttempt[] {
  const unvisited = new Map(jobs.map((job) => [job.folder, job]));
  function visit(job: OutgoingAttempt | undefined): OutgoingAttempt[] {
    if (!job || !unvisited.delete(job.folder)) return [];
    const needed = (readSpec(job.folder).needs ?? []).map((need) => path.resolve(job.folder, need.folder));
    return [...needed.flatMap((folder) => visit(unvisited.get(folder))), job];
  }
  return jobs.flatMap(visit);
}

async function inputsOf(job: OutgoingAttempt, { shell, info }: ProvisionTarget): Promise<Upload[]> {
  const { folder, spec, artifacts } = job;
  const destination = { work: info.work, path: spec.path, upload: spec.upload && !shell.server.local };
  const finished = dependenciesOf(job).filter(({ state }) => state === 'done');
  return [
    { to: `${spec.path}/job.json`, file: jobFiles(folder).spec },
    ...('worker' in spec.payload ? (await workerBundle(readSpec(folder).bundle)).files : []),
    ...((await artifacts?.inputs?.(folder, destination)) ?? []),
    ...finished.flatMap((need) => artifacts?.forDependents?.(need.local, need.path) ?? []),
  ];
}

type Program = Pick<Command, 'argv' | 'variables'>;

/** `provisioned` has the runtimes that earlier jobs of the batch have made sure of. */
async function programOf(
  job: OutgoingAttempt,
  target: ProvisionTarget,
  provisioned: Map<string | null, Provisioned>,
): Promise<Program> {
  const { payload, path: place } = job.spec;
  const { work } = target.info;
  if ('argv' in payload) {
    const variables = { ANNEAL_OUT: `${work}/${place}/${OUTPUT_FOLDER}`, PYTHONUNBUFFERED: '1' };
    return { argv: payload.argv, variables };
  }
  const { runtime, environment } = payload.worker;
  const paths = provisioned.get(runtime) ?? (await provision(target, runtime));
  provisioned.set(runtime, paths);
  const { folder: bundle } = await workerBundle(readSpec(job.folder).bundle);
  const app = `${work}/${supportBundle().folder}`;
  return {
    argv: [paths.node, `${work}/${bundle}/worker.mjs`, `${work}/${place}`, String(job.attempt)],
    variables: {
      ...environment,
      ANNEAL_APP_ROOT: app,
      ANNEAL_HOME: work,
      ANNEAL_ON_SERVER: 'yes',
      ANNEAL_RUNTIME: paths.runtimeRoot,
    },
  };
}

function commandOf(job: OutgoingAttempt, program: Program, { shell, info }: ProvisionTarget): Upload {
  const { spec, cards, attempt } = job;
  const needs = dependenciesOf(job)
    .filter(({ state, until }) => isActive(state) || (state !== 'done' && until === 'done'))
    .map(({ until, marker = '', ...need }) => {
      return { until, marker, attempt: `${info.work}/${attemptPath(need.path, need.attempt)}` };
    });
  const jobName = spec.unique ? spec.session : `${spec.session}-${job.id}-${attempt}`;
  const place = {
    server: shell.server,
    work: info.work,
    nodeMib: info.nodeMib,
    cwd: workingFolder(spec, info),
  };
  const text = commandFile({ spec, cards, needs, jobName, ...place, ...program });
  return { to: `${attemptPath(spec.path, attempt)}/command.sh`, text };
}

/** From here on a stop must go to the server. False for an attempt that was stopped before. */
function markLaunched(job: OutgoingAttempt): boolean {
  const { launched, stop } = filesOf(job);
  if (!isUnfinished(job)) return false;
  if (fs.existsSync(launched)) return true;
  replaceFile(launched, '');
  if (!fs.existsSync(stop)) return true;
  recordEnd(job, STOPPED);
  return false;
}

function refused(code: string, { name }: Server, job: OutgoingAttempt): Error {
  if (code === 'duplicate-name') {
    const message = `A job called "${job.name}" is already running on ${name}, as ${job.spec.session}.`;
    return refusal(code, message, 'Choose another {setting:name}, or stop that job.');
  }
  if (code === 'no-sbatch') {
    const hint = 'Put the module that provides it into the set-up line, or take "slurm" out of its entry.';
    return refusal(code, `${name} is listed as a Slurm login node, but has no sbatch.`, hint);
  }
  return failure(code, `The job's session on ${name} did not start.`, 'Check that tmux works there.');
}

/** Returns the name of the tmux session, if there is one. */
async function start({ shell, info }: ProvisionTarget, jobs: OutgoingAttempt[], batch: string) {
  const [first] = jobs;
  const { work } = info;
  const { slurm, setup = '' } = shell.server;
  const { session, unique, sync } = first.spec;
  const attempts = jobs.map(({ spec, attempt }) => `${work}/${attemptPath(spec.path, attempt)}`);
  const stops = attempts.filter((_, index) => fs.existsSync(filesOf(jobs[index]).stop));
  const outputs = jobs.flatMap(({ spec }) =>
    'argv' in spec.payload ? `${work}/${spec.path}/${OUTPUT_FOLDER}` : [],
  );
  const script = [
    `attempts=(${bashWords(attempts)})`,
    serverScript('common', 'setup', 'slurm', 'start'),
    ...stops.map((attempt) => `: >>${bashWords([`${attempt}/stop`])}`),
    ...outputs.map((output) => `mkdir -p -- ${bashWords([output])} || exit`),
    'check_name',
    ...(sync === null ? [] : [`copy_code ${bashWords([workingFolder(first.spec, info)])}`]),
    slurm ? 'start_in_slurm' : 'start_in_tmux',
  ];
  const output = await shell.run('start the job', script.join('\n'), {
    variables: {
      ...{ work, setup, session, slurm: slurm ? 'yes' : '', unique: unique ? 'yes' : '' },
      clusters: slurmTarget(shell.server).clusters,
      here: `${work}/${supportBundle().folder}/resources/server`,
      batch: `${work}/${batch}`,
    },
  });
  const code = /^refused (\S+)/m.exec(output)?.[1];
  if (code) throw refused(code, shell.server, first);
  return /^session (.+)/m.exec(output)?.[1] ?? null;
}

/** The jobs share a session, and with it all of their launch specs but the path, the needs and the payload. */
export async function send(shell: RemoteShell, given: OutgoingAttempt[]): Promise<void> {
  const { server } = shell;
  const jobs = inOrder(given);
  const { serversFile, sync, downloadMicromamba } = jobs[0].spec;
  let reportedAt = 0;
  const uploading = { activity: 'uploading', server: server.name, lost: null } as const;
  const report = (note: string) => jobs.forEach((job) => updateStatus(job, { ...uploading, note }));
  const showUpload = (sent: number, total: number) => {
    if (Date.now() - reportedAt < 1000) return;
    reportedAt = Date.now();
    report(`Copying to ${server.name}: ${formatBytes(sent)} of ${formatBytes(total)}`);
  };

  const info = await readServerInfo(shell);
  // An attempt that may have started stays in the work folder that it was sent to.
  info.work = readPlacement(jobs[0].folder, jobs[0].attempt)?.work ?? info.work;
  const { work } = info;
  const target = { shell, info, downloadMicromamba, report };
  for (const { spec } of jobs)
    if ('worker' in spec.payload) checkProvision(target, spec.payload.worker.runtime);
  report(`Preparing ${server.name}`);
  const inputs = [...supportBundle().files];
  for (const job of jobs.filter(isUnfinished)) {
    const folder = `${work}/${job.spec.path}`;
    writePlacement(job.folder, job.attempt, { server, serversFile, work, folder });
    for (const item of await inputsOf(job, target)) inputs.push(item);
  }
  await clearStale(shell, work, jobs);
  reportedAt = Date.now();
  await upload(shell, work, await missingOnServer(shell, work, inputs), showUpload);

  const provisioned = new Map<string | null, Provisioned>();
  const commands: Upload[] = [];
  for (const job of jobs) commands.push(commandOf(job, await programOf(job, target, provisioned), target));
  const batch = `batches/${randomBytes(6).toString('hex')}`;
  const code = sync === null ? [] : codeUploads(sync, `${batch}/code`);
  await upload(shell, work, [...code, ...(await missingOnServer(shell, work, commands))], showUpload);

  const starting = jobs.filter(markLaunched);
  if (starting.length === 0) return;
  const session = await start(target, starting, batch);
  for (const job of starting) updateStatus(job, { ...NO_DELAY, phase: 'waiting', session });
}
