/** The optimizers, under the names that `--optimizer` takes. */
import { adamW } from './adamw.ts';
import { muon } from './muon.ts';
import type { Optimizer } from './optimizer.ts';

export type OptimizerName = 'adamw' | 'muon';

export const OPTIMIZERS: Record<OptimizerName, Optimizer> = { adamw: adamW, muon };
