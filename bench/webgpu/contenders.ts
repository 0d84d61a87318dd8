/** The trainers that run on a WebGPU adapter: Anneal's engine in each precision that the adapter has, and TensorFlow.js. */
import type { Adapter } from '../../core/engines/interface/adapter.ts';
import type { StepResult } from '../../core/engines/interface/engine.ts';
import { SHADERS, type Precision } from '../../core/engines/interface/method.ts';
import { openTrainable } from '../../core/engines/interface/model.ts';
import { openAdapter } from '../../core/engines/webgpu/adapter.ts';
import { webGpuEngine } from '../../core/engines/webgpu/engine.ts';
import { adapterWith, NULL_BACKEND } from './dawn.ts';
import { tfjsTrainer } from './tfjs-trainer.ts';
import type { Trainer, Workload } from './trainer.ts';

export interface Contender {
  name: string;
  precision: Precision;
  /** On the null backend it makes its calls, but its results mean nothing. */
  computes: boolean;
  open(workload: Workload): Promise<Trainer>;
}

export const [OURS, BASELINE] = ['Anneal, fp32', 'TensorFlow.js'];

/** Of a loss or a gradient's norm, as a share of it. */
const TOLERANCE = { fp32: 1e-3, reduced: 2e-2 };

/** As a run opens it, with the largest micro-batch that fits. */
async function openOurs(adapter: GPUAdapter, precision: Precision, { spec }: Workload): Promise<Trainer> {
  const subgroups = adapter.features.has('subgroups');
  const engine = await webGpuEngine(adapter, { ...SHADERS, precision, subgroups });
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

/** Without an adapter, on Dawn's null backend, which has f16. */
export function oursOn(adapter?: Adapter): Contender[] {
  const precisions: Precision[] = !adapter || adapter.f16 ? ['fp32', 'f16'] : ['fp32'];
  const opened = async () => (adapter ? openAdapter(adapter) : (await adapterWith(NULL_BACKEND)).adapter);
  return precisions.map((precision) => ({
    name: `Anneal, ${precision}`,
    precision,
    computes: adapter !== undefined,
    open: async (workload) => openOurs(await opened(), precision, workload),
  }));
}

/** Likewise. */
export const baselineOn = (adapter?: Adapter): Contender => ({
  name: BASELINE,
  precision: 'fp32',
  computes: adapter !== undefined,
  open: ({ spec }) => tfjsTrainer(spec, adapter ? [`adapter=${adapter.name}`] : NULL_BACKEND),
});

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
