/** What a step asks of WebGPU: as the engine plans it, which needs no adapter, and as it is seen on one. */
import type { StepResult } from '../../core/engines/interface/engine.ts';
import { stepCosts } from '../../core/engines/webgpu/costs.ts';
import { totalSize } from '../../core/nn/network.ts';
import { formatBytes, formatCompact } from '../../core/system/units.ts';
import { PRESETS } from '../../core/train/settings/presets.ts';
import { checkAgreement, OURS, type Contender } from './contenders.ts';
import { countCalls, type Calls } from './count-calls.ts';
import { startTraining, workloadOf, type Trainer, type Workload } from './trainer.ts';

/** For a step of the default model. */
const [MOST_DISPATCHES, MOST_SUBMISSIONS] = [200, 1];
/** The last ones are in flight together, as in a run. */
const [STEPS_ALONE, STEPS_TOGETHER] = [1, 2];

function verdict(claim: string, holds: boolean): void {
  console.log(`${holds ? 'Met' : 'MISSED'}: ${claim}.`);
  if (!holds) process.exitCode = 1;
}

const BUDGET = `at most ${MOST_DISPATCHES} dispatches, in one submission`;
const keepsBudget = ({ dispatches, submissions }: Pick<Calls, 'dispatches' | 'submissions'>, steps = 1) =>
  dispatches <= MOST_DISPATCHES * steps && submissions <= MOST_SUBMISSIONS * steps;

export function benchPlans(): void {
  console.log('A training step on WebGPU, as it is planned, with the whole batch at once');
  console.table(
    PRESETS.map(({ id, settings }) => {
      const { spec } = workloadOf(settings);
      const { dispatches, submissions, bufferBytes } = stepCosts(spec);
      return {
        preset: id,
        parameters: formatCompact(totalSize(spec.network.parameters)),
        batch: `${spec.shape.sequences} × ${spec.shape.length}`,
        dispatches,
        submissions,
        buffers: formatBytes(bufferBytes),
      };
    }),
  );
  verdict(`the default model's plan has ${BUDGET}`, keepsBudget(stepCosts(workloadOf({}).spec)));
  console.log();
}

async function observe(contender: Contender, workload: Workload) {
  const results: StepResult[] = [];
  let trainer: Trainer | undefined;
  let step: () => Promise<StepResult>;
  const take = (count: number) =>
    countCalls(async () => results.push(...(await Promise.all(Array.from({ length: count }, () => step())))));
  try {
    const opening = await countCalls(async () => {
      trainer = await contender.open(workload);
      step = await startTraining(trainer, workload);
    });
    return { results, opening, first: await take(STEPS_ALONE), later: await take(STEPS_TOGETHER) };
  } finally {
    await trainer?.dispose();
  }
}

export async function benchCalls(contenders: Contender[], name: string, workload: Workload): Promise<void> {
  console.log(`The ${name} model's calls, counted at WebGPU's API`);
  const seen = new Map<string, Awaited<ReturnType<typeof observe>>>();
  const differences: string[] = [];
  for (const contender of contenders) {
    const where = contender.computes ? 'the adapter' : "Dawn's null backend, which computes nothing";
    console.log(`${contender.name}: three steps on ${where}.`);
    const observed = await observe(contender, workload);
    const ours = contender.computes ? seen.get(OURS)?.results : undefined;
    const difference = ours && checkAgreement(contender, observed.results, ours).toExponential(1);
    if (difference) differences.push(`${difference} for ${contender.name}`);
    seen.set(contender.name, observed);
  }

  const row = (trainer: string, during: string, calls: Calls) => ({
    trainer,
    during,
    dispatches: calls.dispatches,
    submissions: calls.submissions,
    'new buffers': calls.buffers,
    'their size': formatBytes(calls.bufferBytes),
    'new bind groups': calls.bindGroups,
    'new pipelines': calls.pipelines,
  });
  console.table(
    [...seen].flatMap(([trainer, { opening, first, later }]) => [
      row(trainer, 'opening', opening),
      row(trainer, 'step 1', first),
      row(trainer, 'steps 2 and 3', later),
    ]),
  );
  console.log('Anneal makes its buffers twice as it opens, since it first tries whether they fit.');
  if (differences.length > 0)
    console.log(
      `Losses and gradient norms differ from Anneal's in fp32 by a share of ${differences.join(', and ')}.`,
    );
  for (const [trainer, { later }] of seen) {
    if (!trainer.startsWith('Anneal')) continue;
    verdict(`${trainer} takes ${BUDGET}`, later.dispatches > 0 && keepsBudget(later, STEPS_TOGETHER));
    verdict(
      `${trainer} allocates nothing after its first step`,
      later.buffers + later.bindGroups + later.pipelines === 0,
    );
  }
  console.log();
}
