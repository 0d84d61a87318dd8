/** Chooses the engine of a sweep on this machine, or the servers of its new trunks. */
import type { Hardware } from '../engines/choose-layout.ts';
import { ensureRuntime } from '../engines/select.ts';
import { eligibleServers, type Candidates } from '../launch/placement/candidates.ts';
import { choosePlacement, type PlacementChoice, type Resources } from '../launch/placement/choose.ts';
import { requireConsent } from '../launch/placement/consent.ts';
import { currentEntry } from '../launch/spec/launch-spec.ts';
import { refusal } from '../system/errors.ts';
import { cpuModel } from '../system/processes.ts';
import { chooseEngine } from '../train/choose-engine.ts';
import { gpuNeedsOf, serverHardware, serverEngine } from '../train/on-server.ts';
import { textPaths } from '../train/settings/schema.ts';
import type { StartOptions } from '../train/submit.ts';
import { allocationOf, takesNoGpu } from './allocation.ts';
import { branchesByTrunk } from './design/design.ts';
import { allTexts } from './inputs.ts';
import type { BuiltInTrainer } from './record.ts';

import type { Prepared } from './prepare.ts';

export type Machine = Pick<BuiltInTrainer, 'engine' | 'cpu' | 'notes'>;

/** Where new trunks run. What is absent stays as the sweep has it, or as it was forecast. */
export interface Placement {
  machine?: Partial<Machine>;
  hardware?: Hardware;
  /** For new trunks on servers. */
  choice?: PlacementChoice;
}

export async function placeHere({ plan }: Prepared, options: StartOptions): Promise<Placement> {
  const { existing, trainer, settings } = plan;
  if (existing && 'own' in existing.trainer) await ensureRuntime(existing.trainer.own.engine, options);
  if (existing || 'command' in trainer) return {};
  const { choice: engine, notes, hardware } = await chooseEngine(settings, options);
  return { machine: { engine, cpu: cpuModel(), notes }, hardware };
}

export async function placeOnServers(
  prepared: Prepared,
  candidates: Candidates,
  options: StartOptions,
): Promise<Placement> {
  const { request, plan, wanted, planOn } = prepared;
  const { trainer, existing } = plan;
  const { launchOptions } = candidates;
  if ('own' in trainer && (launchOptions.dir ?? launchOptions.sync) !== null) {
    const message = '{setting:dir} and {setting:sync} are for commands of your own.';
    throw refusal('bad-gpu-choice', message, 'Leave them out.');
  }
  const isPlaced = plan.trunks.every(({ server }) => server !== undefined);
  if ('own' in trainer && launchOptions.upload) {
    const pathsOf = (sweep: Parameters<typeof allTexts>[1]) =>
      allTexts(trainer.own, sweep).flatMap(textPaths);
    const sent = isPlaced && existing ? [...pathsOf(existing), ...(existing.tasks ?? [])] : [];
    const paths = [...new Set([...pathsOf(plan), ...(plan.tasks?.files ?? [])])].filter(
      (each) => !sent.includes(each),
    );
    if (paths.length > 0) requireConsent(paths, eligibleServers(candidates), request.where?.upload);
  }
  const waiting = { ...candidates, launchOptions: { ...launchOptions, wait: true } };
  if ('command' in trainer) {
    const { gpus, nodes } = allocationOf(request, existing);
    const job = { gpu: takesNoGpu(request, existing) ? null : { count: gpus }, nodes };
    // A trunk's branches cannot move, so each server that has one must be large enough.
    const isLarger = (gpus ?? 1) > (existing?.gpus ?? 1) || (nodes ?? 1) > (existing?.nodes ?? 1);
    const used = new Set(branchesByTrunk(plan.trunks, plan.wanted).map(([trunk]) => trunk.server));
    for (const stored of (isLarger && existing?.remote?.servers.filter(({ name }) => used.has(name))) || []) {
      const servers = [currentEntry(stored, existing?.remote?.terms.serversFile ?? null)];
      await choosePlacement({ ...waiting, servers, request: { noData: true } }, job, options);
    }
    return isPlaced ? {} : { choice: await choosePlacement(waiting, job, options) };
  }
  if (isPlaced) return {};

  const fit = async (resources: Resources) =>
    (await planOn(serverHardware(resources, wanted))).preview?.memoryBytes ?? 0;
  const choice = await choosePlacement(waiting, { gpu: gpuNeedsOf(wanted), fit }, options);
  return {
    machine: { engine: serverEngine(wanted) },
    hardware: serverHardware(choice.resources, wanted),
    choice,
  };
}
