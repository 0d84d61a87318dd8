/** How many GPUs and nodes each job of a sweep takes. It is no part of a job's task, so a change retrains nothing. */
import type { Candidates } from '../launch/placement/candidates.ts';
import { checkCount } from '../launch/spec/allocation.ts';
import { lacksSrun } from '../launch/transfer/slurm-allocation.ts';
import { refusal } from '../system/errors.ts';
import type { SweepRequest } from './design/schema.ts';
import type { SweepPlan } from './plan.ts';
import type { SweepRecord } from './record.ts';

/** Each is absent where it is one. */
export type Allocation = Pick<SweepRecord, 'gpus' | 'nodes'>;

/** What the request leaves out stays as the sweep has it. */
export function allocationOf(request: SweepRequest, existing: SweepRecord | null): Allocation {
  const [gpus, nodes] = [request.gpus ?? existing?.gpus, request.nodes ?? existing?.nodes];
  return { gpus: gpus === 1 ? undefined : gpus, nodes: nodes === 1 ? undefined : nodes };
}

export const takesNoGpu = (request: SweepRequest, existing: SweepRecord | null): boolean =>
  existing?.remote ? !existing.remote.needs : request.settings.device === 'cpu';

/** Refuses what no server could give, and returns a note if the sweep is not on one. */
export function checkAllocation(
  request: SweepRequest,
  plan: SweepPlan,
  candidates: Candidates | null,
): string[] {
  const { trainer, existing, decays = [], stages = [] } = plan;
  const { gpus, nodes } = allocationOf(request, existing);
  if (gpus === undefined && nodes === undefined) return [];
  const setting = gpus === undefined ? '{setting:nodes}' : '{setting:gpus}';
  const badChoice = (message: string, hint: string) => refusal('bad-gpu-choice', message, hint);
  if ('own' in trainer)
    throw badChoice(
      `${setting} is for a trainer of your own. Anneal's trainer takes one GPU for each job.`,
      'Leave it out. On a server, the jobs spread over the free GPUs by themselves.',
    );
  checkCount('gpus', gpus);
  checkCount('nodes', nodes);
  if (!candidates)
    return [
      `${setting} applies on a server. On this machine each job sees all the GPUs that its environment shows, and none is reserved for it.`,
    ];
  if (gpus && takesNoGpu(request, existing))
    throw badChoice("This sweep's jobs run on the CPU, and take no GPU.", 'Leave out {setting:gpus}.');
  if (gpus && candidates.launchOptions.gpu !== null)
    throw badChoice(
      `{setting:gpu} names one GPU, and {setting:gpus} asks for ${gpus}.`,
      'Name the server without it.',
    );
  const { trunk, decay } = trainer.command;
  const commands = [trunk, decay, ...[...decays, ...stages].map(({ command }) => command)];
  if (nodes && commands.some((command) => command && lacksSrun(['bash', '-c', command.join(' ')])))
    throw refusal(
      'bad-template',
      `torchrun would start on only the first of ${nodes} nodes, and wait for the others in vain.`,
      'Put srun before it, as in `srun torchrun --nproc-per-node gpu train.py`.',
    );
  return [];
}
