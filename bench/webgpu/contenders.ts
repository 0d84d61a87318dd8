/** The trainers that run on a WebGPU adapter: Anneal's engine in each precision that the adapter has, and TensorFlow.js. */
import type { Adapter } from '../../core/engines/interface/adapter.ts';
import type { StepResult } from '../../core/engines/interface/engine.ts';
import { SHADERS, type Precision } from '../../core/engines/interface/method.ts';
import { openTrainable } from '../../core/engines/interface/model.ts';
import { openAdapter } from '../../core/engines/webgpu/adapter.ts';
import { webGpuEngine } from '../../core/engines/webgpu/engine.ts';
import { tfjsTrainer } from './tfjs-trainer.ts';
import type { Trainer, Workload } from './trainer.ts';

export interface Contender {
  name: string;
  precision: Precision;
  open(workload: Workload): Promise<Trainer>;
}

export const [OURS, BASELINE] = ['Anneal, fp32', 'TensorFlow.js'];

/** Of a loss or a gradient's norm, as a share of it. */
const TOLERANCE = { fp32: 1e-3, reduced: 2e-2 };

/** As a run opens it, with the largest micro-batch that fits. */
async function openOurs(adapter: Adapter, precision: Precision, { spec }: Workload): Promise<Trainer> {
  const method = { ...SHADERS, precision, subgroups: adapter.subgroups };
  const engine = await webGpuEngine(await openAdapter(adapter), method);
  const { sequences, layout } = spec.shape;
  const reserved = await engine.reserve?.(spec, {
    freeBytes: null,
    microBatch: { least: 1, most: sequences },
  });
  const shape = { ...spec.shape, layout: { ...layout, microBatch: reserved?.microBatch ?? sequences } };
  const model = openTrainable(engine, { ...spec, shape });
  await model.prepare?.();
  return model;
}

export function contendersOn(adapter: Adapter): Contender[] {
  const precisions: Precision[] = adapter.f16 ? ['fp32', 'f16'] : ['fp32'];
  return [
    ...precisions.map((precision): Contender => ({
      name: `Anneal, ${precision}`,
      precision,
      open: (workload) => openOurs(adapter, precision, workload),
    })),
    {
      name: BASELINE,
      precision: 'fp32',
      open: ({ spec }) => tfjsTrainer(spec, adapter.name),
    },
  ];
}

/** The largest relative difference between two trainers' first steps. Fails if they cannot be of the same model. */
export function checkAgreement(
  { name, precision }: Contender,
  steps: StepResult[],
  ours: StepResult[],
): number {
  const differences = steps.flatMap(({ loss, gradientNorm }, index) => [
    Math.abs(loss / ours[index].loss - 1),
    Math.abs(gradientNorm / ours[index].gradientNorm - 1),
  ]);
  const largest = Math.max(...differences);
  if (largest <= TOLERANCE[precision === 'fp32' ? 'fp32' : 'reduced']) return largest;
  throw new Error(`${name} gave ${JSON.stringify(steps)}, but ${OURS} gave ${JSON.stringify(ours)}.`);
}
