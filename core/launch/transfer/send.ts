/**
 * Takes a batch of attempts to a server and hands them to tmux or Slurm. Every step may be repeated, so a batch
 * that was cut off is simply sent again.
 */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { attemptFiles, hasJob, jobFiles, readSpec } from '../../jobs/store/folder.ts';
import { isActive } from '../../jobs/store/job-state.ts';
import { attemptState } from '../../jobs/store/state.ts';
import { failure, refusal } from '../../system/errors.ts';
import { replaceFile } from '../../system/files.ts';
import { formatBytes } from '../../system/units.ts';
import { OUTPUT_FOLDER, type CargoByKind, type Voyage } from '../spec/artifacts.ts';
import { readPlacement, writePlacement, type Ticket } from '../spec/launch-spec.ts';
import { end, filesOf, isOpen, see } from '../spec/status.ts';
import { supportKit, workerKit } from './bundle.ts';
import { codeParcels } from './code.ts';
import { commandFile, type Card, type Command } from './command-file.ts';
import { readFacts, serverPath, type Facts } from './facts.ts';
import { equip } from './provision.ts';
import { bashWords, nulList, serverScript, type Line } from './remote-shell.ts';
import { notThere, upload, type Parcel } from './upload.ts';

export interface Consignment extends Voyage {
  ticket: Ticket;
  cards: Card[];
}

/** A folder may still hold a job that was deleted or replaced at home. What its command wrote stays. */
const CLEAR_STALE = `while IFS= read -r -d '' job && IFS= read -r -d '' id; do
  [[ ! -e $job/job.json ]] || grep -qF "\\"id\\": \\"$id\\"" "$job/job.json" ||
    find "$job" -mindepth 1 -maxdepth 1 ! -name ${OUTPUT_FOLDER} -exec rm -rf {} + || exit
done`;

const attemptPath = (job: string, attempt: number) => `${job}/attempts/${attempt}`;

/** A sweep's jobs share one copy of the code. */
export function workingFolder({ dir, sync, path: job }: Pick<Ticket, 'dir' | 'sync' | 'path'>, facts: Facts) {
  if (dir !== null || sync === null) return serverPath(dir ?? '~', facts);
  const [kind, id] = job.split('/');
  return `${facts.work}/${kind}/${id}/${kind === 'jobs' ? OUTPUT_FOLDER : 'code'}`;
}

function needsOf({ folder, ticket }: Consignment) {
  return (readSpec(folder).needs ?? []).map((need) => {
    const local = path.resolve(folder, need.folder);
    const { attempt = 0, state = 'stopped' } = hasJob(local) ? attemptState(local) : {};
    return { ...need, local, path: path.posix.join(ticket.path, need.folder), attempt, state };
  });
}

/** Each after those that it needs. */
function inOrder(jobs: Consignment[]): Consignment[] {
  const ordered = new Set<Consignment>();
  const waiting = new Map(jobs.map((job) => [job.folder, job]));
  function add(job: Consignment | undefined): void {
    if (!job || !waiting.delete(job.folder)) return;
    for (const need of readSpec(job.folder).needs ?? [])
      add(waiting.get(path.resolve(job.folder, need.folder)));
    ordered.add(job);
  }
  jobs.forEach(add);
  return [...ordered];
}

async function inputsOf(
  job: Consignment,
  { work }: Facts,
  isHere: boolean,
  cargoes: CargoByKind,
): Promise<Parcel[]> {
  const { folder, ticket } = job;
  const cargo = cargoes[job.kind];
  const inputs = await cargo?.inputs?.(folder, { work, path: ticket.path, upload: ticket.upload && !isHere });
  const handed = needsOf(job).flatMap((need) =>
    need.state === 'done' ? (cargo?.handOver?.(need.local, need.path) ?? []) : [],
  );
  const worker = 'worker' in ticket.payload ? (await workerKit(readSpec(folder).bundle)).parcels : [];
  return [
    { to: `${ticket.path}/job.json`, file: jobFiles(folder).spec },
    ...worker,
    ...(inputs ?? []),
    ...handed,
  ];
}

type Program = Pick<Command, 'argv' | 'variables'>;

async function programOf(
  job: Consignment,
  facts: Facts,
  equipped: (runtime: string | null) => ReturnType<typeof equip>,
): Promise<Program> {
  const { payload, path: place } = job.ticket;
  const { work } = facts;
  if ('argv' in payload) {
    const variables = { ANNEAL_OUT: `${work}/${place}/${OUTPUT_FOLDER}`, PYTHONUNBUFFERED: '1' };
    return { argv: payload.argv, variables };
  }
  const { node, runtimeRoot } = await equipped(payload.worker.runtime);
  const { folder: bundle } = await workerKit(readSpec(job.folder).bundle);
  return {
    argv: [node, `${work}/${bundle}/worker.mjs`, `${work}/${place}`, String(job.attempt)],
    variables: {
      ...payload.worker.environment,
      ANNEAL_APP_ROOT: `${work}/${supportKit().folder}`,
      ANNEAL_HOME: work,
      ANNEAL_RUNTIME: runtimeRoot,
    },
  };
}

function commandOf(job: Consignment, program: Program, line: Line, facts: Facts): Parcel {
  const { ticket, cards, attempt } = job;
  const needs = needsOf(job)
    .filter(({ state, until }) => isActive(state) || (state !== 'done' && until === 'done'))
    .map(({ until, marker = '', ...need }) => {
      return { until, marker, attempt: `${facts.work}/${attemptPath(need.path, need.attempt)}` };
    });
  const jobName = ticket.unique ? ticket.session : `${ticket.session}-${job.id}-${attempt}`;
  const place = { server: line.server, work: facts.work, cwd: workingFolder(ticket, facts) };
  const text = commandFile({ ticket, cards, needs, jobName, ...place, ...program });
  return { to: `${attemptPath(ticket.path, attempt)}/command.sh`, text };
}

/** From here on a stop must go to the server. False for an attempt that was stopped before. */
function commit(job: Consignment): boolean {
  const { launched, stop } = filesOf(job);
  if (!isOpen(job)) return false;
  if (fs.existsSync(launched)) return true;
  replaceFile(launched, '');
  if (!fs.existsSync(stop)) return true;
  end(job, { state: 'stopped', exitCode: null, problem: null });
  return false;
}

function refused(code: string, { name }: Line['server'], job: Consignment): Error {
  if (code === 'duplicate-name') {
    const message = `A job called "${job.name}" is already running on ${name}, as ${job.ticket.session}.`;
    return refusal(code, message, 'Choose another {setting:name}, or stop that job.');
  }
  if (code === 'no-sbatch') {
    const hint = 'Put the module that provides it into the set-up line, or take "slurm" out of its entry.';
    return refusal(code, `${name} is listed as a Slurm login node, but has no sbatch.`, hint);
  }
  return failure(code, `The job's session on ${name} did not start.`, 'Check that tmux works there.');
}

async function start(line: Line, facts: Facts, jobs: Consignment[], batch: string): Promise<string | null> {
  const [first] = jobs;
  const { work } = facts;
  const { slurm, setup = '' } = line.server;
  const { session, unique, sync } = first.ticket;
  const attempts = jobs.map(({ ticket, attempt }) => `${work}/${attemptPath(ticket.path, attempt)}`);
  const stops = attempts.filter((_, index) => fs.existsSync(filesOf(jobs[index]).stop));
  const outputs = jobs.flatMap(({ ticket }) =>
    'argv' in ticket.payload ? `${work}/${ticket.path}/${OUTPUT_FOLDER}` : [],
  );
  const script = [
    `attempts=(${bashWords(attempts)})`,
    serverScript('common', 'start'),
    ...stops.map((attempt) => `: >>${bashWords([`${attempt}/stop`])}`),
    ...outputs.map((output) => `mkdir -p -- ${bashWords([output])} || exit`),
    'check_name',
    ...(sync === null ? [] : [`copy_code ${bashWords([workingFolder(first.ticket, facts)])}`]),
    slurm ? 'start_in_slurm' : 'start_in_tmux',
  ];
  const said = await line.run('start the job', script.join('\n'), {
    variables: {
      ...{ work, setup, session, slurm: slurm ? 'yes' : '', unique: unique ? 'yes' : '' },
      here: `${work}/${supportKit().folder}/resources/server`,
      batch: `${work}/${batch}`,
    },
  });
  const code = /^refused (\S+)/m.exec(said)?.[1];
  if (code) throw refused(code, line.server, first);
  return /^session (.+)/m.exec(said)?.[1] ?? null;
}

/** The jobs share a session, and with it all of their tickets but the path, the needs and the payload. */
export async function send(line: Line, given: Consignment[], cargoes: CargoByKind): Promise<void> {
  const { server } = line;
  const jobs = inOrder(given);
  const { serversFile, sync, downloadMicromamba } = jobs[0].ticket;
  let toldAt = 0;
  const tell = (note: string) => jobs.forEach((job) => see(job, { note, server: server.name, lost: null }));
  const showUpload = (sent: number, total: number) => {
    if (Date.now() - toldAt < 1000) return;
    toldAt = Date.now();
    tell(`Copying to ${server.name}: ${formatBytes(sent)} of ${formatBytes(total)}`);
  };

  const facts = await readFacts(line);
  // An attempt that may have started stays in the work folder that it was sent to.
  facts.work = readPlacement(jobs[0].folder, jobs[0].attempt)?.work ?? facts.work;
  const { work } = facts;
  tell(`Preparing ${server.name}`);
  const inputs = [...supportKit().parcels];
  for (const job of jobs.filter(isOpen)) {
    writePlacement(job.folder, job.attempt, {
      server,
      serversFile,
      work,
      folder: `${work}/${job.ticket.path}`,
    });
    for (const parcel of await inputsOf(job, facts, server.local, cargoes)) inputs.push(parcel);
  }
  const input = nulList(jobs.flatMap(({ id, ticket }) => [`${work}/${ticket.path}`, id]));
  await line.run('clear an earlier job', CLEAR_STALE, { input });
  toldAt = Date.now();
  await upload(line, work, await notThere(line, work, inputs), showUpload);

  const equipment = new Map<string | null, ReturnType<typeof equip>>();
  const equipped = (runtime: string | null) => {
    if (!equipment.has(runtime))
      equipment.set(runtime, equip(line, facts, runtime, { downloadMicromamba, tell }));
    return equipment.get(runtime) as ReturnType<typeof equip>;
  };
  const commands: Parcel[] = [];
  for (const job of jobs) commands.push(commandOf(job, await programOf(job, facts, equipped), line, facts));
  const batch = `batches/${randomBytes(6).toString('hex')}`;
  const code = sync === null ? [] : codeParcels(sync, `${batch}/code`);
  await upload(line, work, [...code, ...(await notThere(line, work, commands))], showUpload);

  const leaving = jobs.filter(commit);
  if (leaving.length === 0) return;
  const session = await start(line, facts, leaving, batch);
  for (const job of leaving) see(job, { phase: 'waiting', note: null, lost: null, session });
}

/** Makes an attempt that lost its GPU to someone else as new, so that it can go to another server. */
export async function recall(line: Line, job: Voyage, remoteFolder: string): Promise<void> {
  const { launched, placement } = attemptFiles(job.folder, job.attempt);
  await line.run('take the job back', 'rm -rf -- "$folder"', { variables: { folder: remoteFolder } });
  see(job, { phase: 'sending', server: null, session: null, note: 'Picking another GPU' });
  for (const file of [placement, launched]) fs.rmSync(file, { force: true });
}
