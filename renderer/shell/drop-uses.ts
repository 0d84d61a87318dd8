/** What a drop can be used for. The screen that it lands on settles the question where it can. */
import { call } from '../lib/api.ts';
import { router, routes } from '../lib/router.svelte.ts';
import { tables } from '../screens/benchmarks/tables.svelte.ts';
import { draft } from '../screens/new-run/draft.svelte.ts';
import { sweepDraft } from '../screens/new-sweep/sweep-draft.svelte.ts';
import { labOf } from '../screens/weights/lab.svelte.ts';

export interface Use {
  label: string;
  open: () => void;
}

/** The lab's model, if one of these tabs is showing. */
function labShowing(...tabs: string[]) {
  const { section, argument, detail } = router.current;
  return section === 'weights' && argument && tabs.includes(detail) ? labOf(argument) : undefined;
}

function asModel(path: string): void {
  const lab = labShowing('compare');
  if (lab) lab.compareWith(path);
  else
    router.go(router.current.section === 'playground' ? routes.playgroundOn(path) : routes.weightsOn(path));
}

function asText(paths: string[]): void {
  const lab = labShowing('study', 'pack');
  if (lab) lab.useText(paths);
  else if (location.hash === routes.newRun) draft.addText(paths);
  else if (location.hash === routes.newSweep && sweepDraft.own) sweepDraft.addText(paths);
  else if (router.current.section === 'sweeps') sweepDraft.openOn(paths);
  else draft.openOn(paths);
}

/** With more than one, the user is asked. */
export async function usesOf(paths: string[], signal: AbortSignal): Promise<Use[]> {
  const ingest = { label: 'Merge it into a benchmark table', open: () => tables.offer(paths) };
  if (router.current.section === 'benchmarks') return [ingest];
  const { kind, path } = await call('files.recognise', { paths }, { signal });
  const only = (open: () => void) => [{ label: '', open }];
  if (kind === 'model') return only(() => asModel(path));
  if (kind === 'sweep') {
    const { id } = await call('sweeps.open', { folder: path }, { signal });
    return only(() => router.go(routes.sweep(id)));
  }
  if (kind === 'sweep-file') {
    const request = await call('sweeps.readFile', { file: path }, { signal });
    return only(() => sweepDraft.open(request));
  }
  const fit = { label: 'Fit a scaling law to it', open: () => router.go(routes.fitOn(path)) };
  const train = { label: 'Train on its text', open: () => asText(paths) };
  const { section, argument } = router.current;
  if (location.hash.startsWith(routes.fit)) return [fit];
  if (kind === 'benchmarks') return [ingest, train];
  if (kind !== 'scaling-table') return [train];
  return section === 'sweeps' && argument !== 'new' ? [fit] : [fit, train];
}
