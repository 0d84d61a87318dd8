/** The API's call that draws charts as a PDF, which the window has no library for. */
import type { Contract, Handlers } from '../../rpc/protocol.ts';
import { sidecarContract } from '../sidecars/contract.ts';
import type { Services } from './common.ts';

export const chartsContract = { 'charts.pdf': sidecarContract.drawPdf } satisfies Contract;

export function chartsHandlers({ sidecars }: Services): Handlers<typeof chartsContract> {
  return { 'charts.pdf': (input, { signal }) => sidecars.reader('metrics')('drawPdf', input, { signal }) };
}
