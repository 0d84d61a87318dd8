/** Completes a request, and gathers what planning it takes, wherever the sweep runs. */
import type { Hardware } from '../engines/choose-layout.ts';
import { previewEngine } from '../engines/select.ts';
import type { RemoteOptions } from '../launch/client.ts';
import { serverEnginePreview } from '../train/on-server.ts';
import { checkAllocation } from './allocation.ts';
import { withBranchFrom } from './branch-from.ts';
import type { SweepRequest } from './design/schema.ts';
import { requestedEngine, inServerFolder, sweepCandidates, sweepTexts } from './on-servers.ts';
import type { planSweep, SweepPlan } from './plan.ts';
import { withGridLists } from './proposed-runs.ts';
import { hasSweep, readSweep } from './record.ts';
import { withVariantPaths } from './request-paths.ts';
import { readPredictions } from './stored-predictions.ts';

/** `planSweep`, in a process that may compute. */
export type SweepPlanner = (...input: Parameters<typeof planSweep>) => Promise<SweepPlan>;

export async function prepare(given: SweepRequest, planner: SweepPlanner, options: RemoteOptions) {
  const existing = given.out && hasSweep(given.out) ? readSweep(given.out) : null;
  const listed = existing ? withGridLists(given, existing, readPredictions(given.out as string).made) : given;
  const candidates = sweepCandidates(given, existing);
  const request = withBranchFrom(withVariantPaths(inServerFolder(listed, candidates), existing), existing);
  const wanted = requestedEngine(request, existing);
  const forecast = candidates ? serverEnginePreview(wanted) : await previewEngine(wanted);
  const texts = await sweepTexts(request, existing, candidates, options);
  async function planOn(hardware: Hardware): Promise<SweepPlan> {
    const plan = await planner(request, hardware, texts);
    return { ...plan, notes: [...plan.notes, ...checkAllocation(request, plan, candidates)] };
  }
  return { request, candidates, wanted, forecast, planOn, plan: await planOn(forecast.hardware) };
}
export type Prepared = Awaited<ReturnType<typeof prepare>>;
