/** How well a run uses its card. */
import type { Workload } from '../../engines/interface/layout.ts';
import { peakRate } from '../../engines/peak-rates.ts';
import { tokenFlops } from '../../nn/network.ts';
import type { MethodRecord } from '../run/files.ts';

export const stepFlops = ({ network, sequences, length }: Workload): number =>
  tokenFlops(network, length) * sequences * length;

/** The model FLOPs utilization (MFU). Null on a CPU, and for a card whose peak rate is not known. */
export function modelFlopsUtilization(
  workload: Workload,
  { card, method }: MethodRecord,
  stepMs: number,
): number | null {
  const peak = card && peakRate(card.name, method.precision);
  return peak && stepFlops(workload) / (stepMs / 1000) / peak;
}
