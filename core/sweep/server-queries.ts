/** Asks a sweep's servers about the files of its external trainer. */
import path from 'node:path';
import { queryServer, serverInfo, type RemoteOptions } from '../launch/client.ts';
import { currentEntry } from '../launch/spec/launch-spec.ts';
import { workingFolder } from '../launch/transfer/send.ts';
import { toProblem } from '../system/errors.ts';
import { branchPoints, trunkTask } from './command-graph.ts';
import { branchesByTrunk } from './design/design.ts';
import type { Branch } from './design/schema.ts';
import type { CheckpointQuery, CheckpointStatus } from './external/checkpoints.ts';
import {
  currentResult,
  storedResults,
  storeReread,
  type CommandResult,
  type RereadQuery,
} from './external/result.ts';
import { parseCommandTask } from './external/task.ts';
import type { CommandTrainer } from './external/trainer.ts';
import { isJobDone, type GraphInput } from './graph.ts';
import { pathOnServer } from './on-servers.ts';
import { stageTrainer } from './placeholders.ts';
import { branchFolder, stageFolder, sweepFiles } from './record.ts';

/** Each server that has some of these branches, with those by trunk, and with where the sweep's folders are there. */
async function* serversOf(order: GraphInput, branches: Branch[], options: RemoteOptions) {
  const { trunks, remote } = order.record;
  if (!remote) return;
  for (const stored of remote.servers) {
    const own = branchesByTrunk(trunks, branches).filter(([trunk]) => trunk.server === stored.name);
    if (own.length === 0) continue;
    const server = currentEntry(stored, remote.terms.serversFile);
    const facts = await serverInfo(server, options);
    const cwd = workingFolder({ ...remote.terms, path: pathOnServer(order, order.folder) }, facts);
    yield { server, own, cwd, there: (folder: string) => `${facts.work}/${pathOnServer(order, folder)}` };
  }
}

/** Which checkpoints the servers have. The answers are by trunk, and empty for a sweep on this machine. */
export async function queryCheckpoints(order: GraphInput, trainer: CommandTrainer, options: RemoteOptions) {
  const statuses = new Map<string, CheckpointStatus>();
  for await (const { server, own, cwd, there } of serversOf(order, order.wanted, options)) {
    const trunks = own.map(([trunk, branches]) => ({
      folder: there(path.join(sweepFiles(order.folder).trunks, trunk.name)),
      task: trunkTask(order, trainer, trunk, branchPoints(branches)),
    }));
    const query: CheckpointQuery = { cwd, synced: order.record.remote?.terms.sync !== null, trunks };
    const answers = await queryServer<CheckpointStatus[]>(server, 'saved', query, options);
    for (const [index, answer] of answers.entries())
      statuses.set(own[index][0].name, { ...answer, missing: `${server.name}:${answer.missing}` });
  }
  return statuses;
}

/** Has the servers read the values that could not be read here. It returns a note if that fails, and the sweep goes on. */
export async function rereadOnServers(
  order: GraphInput,
  trainer: CommandTrainer,
  options: RemoteOptions,
): Promise<string[]> {
  if (!order.record.remote) return [];
  const { stages = [], branches } = order.record;
  const lackingOf = (branch: Branch) =>
    [
      { folder: branchFolder(order.folder, branch), trainer },
      ...stages.map((stage, index) => ({
        folder: stageFolder(order.folder, branch, index, stage.name),
        trainer: stageTrainer(trainer, stage),
      })),
    ].filter((job) => isJobDone(job.folder) && currentResult(job.folder, job.trainer, false)?.notes.length);
  try {
    const lacking = branches.filter((branch) => lackingOf(branch).length > 0);
    for await (const { server, own, cwd, there } of serversOf(order, lacking, options)) {
      const jobs = own.flatMap(([, some]) => some.flatMap(lackingOf));
      const decays = jobs.map((job) => ({
        ...{ folder: there(job.folder), trainer: job.trainer },
        task: parseCommandTask(job.folder),
        stored: storedResults(job.folder),
      }));
      const query: RereadQuery = { cwd, decays };
      const results = await queryServer<CommandResult[]>(server, 'results', query, options);
      results.forEach((result, index) => storeReread(jobs[index].folder, result));
    }
    return [];
  } catch (error) {
    return [`The results were not read again. ${toProblem(error).message}`];
  }
}
