/** The GPU or the adapter that an attempt computes on, which may not be the one that its job was made for. */
import { adapterChoice, cardOf, findAdapters, LIST_AGE_MS } from '../../engines/adapters.ts';
import { usableAdapters } from '../../engines/choose-adapter.ts';
import { findGpus, outdatedDriverReason, type Gpu } from '../../engines/gpus.ts';
import { adapterVariables } from '../../engines/interface/adapter-variables.ts';
import type { Adapter } from '../../engines/interface/adapter.ts';
import type { EngineChoice } from '../../engines/interface/choice.ts';
import type { EngineRequest } from '../../engines/interface/names.ts';
import { failure } from '../../system/errors.ts';

/** The run's card as the driver sees it now. The driver does not list a MIG slice, and a server's card has no UUID yet. */
export async function findCard({ gpu, adapter }: EngineChoice): Promise<Gpu | undefined> {
  if (!gpu) return undefined;
  if (adapter) return cardOf(adapter);
  const { gpus } = await findGpus();
  return gpus.find(({ uuid }) => uuid === gpu.uuid) ?? (gpus.length === 1 ? gpus[0] : undefined);
}

/** With today's driver, or else another adapter. A run that began on a GPU never goes on at a software adapter's pace. */
async function withCurrentAdapter(stored: Adapter, asked: EngineRequest['device']): Promise<EngineChoice> {
  const request = { engine: 'webgpu', device: stored.software ? asked : 'gpu' } as const;
  const { usable, lack } = usableAdapters(await findAdapters(LIST_AGE_MS.fresh), request, adapterVariables());
  if (!lack) return adapterChoice(usable.find(({ name }) => name === stored.name) ?? usable[0]);
  throw failure(
    'no-gpu',
    `The run needs the ${stored.name} or another like it, but ${lack.reason}.`,
    `${lack.remedy} Resume the run once the adapter is back, or go on from its checkpoint with {setting:initFrom}.`.trim(),
  );
}

/** On a server, the card is not known until the attempt starts. */
export async function withAssignedDevice(
  choice: EngineChoice,
  asked: EngineRequest['device'],
): Promise<EngineChoice> {
  if (choice.adapter) return withCurrentAdapter(choice.adapter, asked);
  if (choice.gpu?.uuid !== '') return choice;
  const card = await findCard(choice);
  const outdated = card && outdatedDriverReason(card);
  if (outdated)
    throw failure(
      'no-gpu',
      `The run has not trained: ${outdated}.`,
      'Use another server, or have the driver updated.',
    );
  const { CUDA_VISIBLE_DEVICES = '', ANNEAL_GPU_NAME } = process.env;
  return {
    ...choice,
    gpu: { uuid: card?.uuid ?? CUDA_VISIBLE_DEVICES, name: card?.name ?? (ANNEAL_GPU_NAME || 'GPU') },
  };
}
