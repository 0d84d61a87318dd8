/** How well a run uses its card. */
import type { Workload } from '../../engines/interface/layout.ts';
import { peakRate } from '../../engines/peak-rates.ts';
import { tokenFlops } from '../../nn/network.ts';
import type { MethodRecord } from '../run/files.ts';

export const stepFlops = ({ network, sequences, length }: Workload): number =>
  tokenFlops(network, length) * sequences * length;

/**
 * The model FLOPs utilization (MFU). Null on a CPU, for a card whose peak rate is not known, and for WebGPU, which does
 * not reach the tensor cores that those rates are of.
 */
export function modelFlopsUtilization(
  workload: Workload,
  { card, method }: MethodRecord,
  stepMs: number,
): number | null {
  const peak = card && method.compiler !== 'wgsl' ? peakRate(card.name, method.precision) : null;
  return peak && stepFlops(workload) / (stepMs / 1000) / peak;
}
