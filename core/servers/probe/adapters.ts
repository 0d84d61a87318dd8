/** How this machine's WebGPU adapters join the board, where no vendor's tool lists them. */
import type { ServerView } from './status.ts';

/** WebGPU tells nothing of a GPU's memory, its load or its users. */
export interface AdapterView {
  name: string;
  vendor: string;
  driver: string;
  software: boolean;
  f16: boolean;
  subgroups: boolean;
  /** Its driver and its features. */
  detail: string;
  /** Whether runs take it. */
  reason: string;
}

/** Those that this machine's own views do not show. Tools and drivers name a card differently, so the vendor decides. */
export function unlistedAdapters(adapters: AdapterView[], local: ServerView[]): AdapterView[] {
  const listed = local.flatMap(({ gpus }) => gpus.map(({ vendor }): string => vendor));
  return adapters.filter(({ vendor, software }) =>
    software ? listed.length === 0 : !listed.includes(vendor),
  );
}

/** That this machine has no nvidia-smi, or on Windows no bash to look for one, is no fault if WebGPU finds its GPU. */
export function withoutMissingTool(local: ServerView, adapters: AdapterView[]): ServerView {
  const isMissing = ['no-gpu-tool', 'no-program'].includes(local.error_code ?? '');
  if (!isMissing || adapters.every(({ software }) => software)) return local;
  return { ...local, reachable: true, error: null, error_code: null, hint: null };
}
