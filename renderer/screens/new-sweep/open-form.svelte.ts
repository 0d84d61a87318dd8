/**
 * Opens the sweep form on a sweep or a file. Each opening gets a draft of its own at a route of its own, so it keeps
 * nothing from the form's last use, and New sweep keeps nothing from it.
 */
import { distinctValues } from '../../../core/sweep/design/vary.ts';
import type { OpenedFile } from '../../../core/sweep/dropped-file.ts';
import type { SweepReport } from '../../../core/sweep/results/report.ts';
import type { CheckpointRow, RunRow } from '../../../core/train/catalog.ts';
import type { TrainTask } from '../../../core/train/run/files.ts';
import { textOf } from '../../../core/train/settings/schema.ts';
import { router, routes } from '../../lib/router.svelte.ts';
import { SweepDraft, sweepDraft } from './sweep-draft.svelte.ts';

const OPENED = 'opened';
let opened = $state.raw<SweepDraft>();

/** Undefined on any other screen. */
export function showingDraft(): SweepDraft | undefined {
  const { section, argument, detail } = router.current;
  if (section !== 'sweeps' || argument !== 'new') return undefined;
  return (detail === OPENED && opened) || sweepDraft;
}

function show(draft: SweepDraft): void {
  opened = draft;
  router.go(`${routes.newSweep}/${OPENED}`);
}

/** After its start, going back must not lead to a draft that would start it again. */
export function closeDraft(draft: SweepDraft): void {
  if (draft === opened) opened = undefined;
  else draft.forgetInputs();
}

export function editSweep({ request, folder, record }: SweepReport): void {
  const draft = new SweepDraft({ ...request, out: folder });
  draft.edit(record.name);
  show(draft);
}

export function cloneSweep({ request, folder, record }: SweepReport): void {
  // The sweep's own copy, since the checkpoint that it started from may be gone, or another by now.
  const copy = `${folder}/inputs/init`;
  const [initFrom, branchFrom] = [request.initFrom && copy, request.branchFrom && copy];
  show(new SweepDraft({ ...request, initFrom, branchFrom, name: `${record.name} copy` }));
}

/** Decays of a twentieth, a tenth and a fifth of what the checkpoint has trained, on its run's text. */
export function branchOff(
  run: RunRow,
  task: TrainTask,
  { folder, step }: Pick<CheckpointRow, 'folder' | 'step'>,
): void {
  const budgets = distinctValues([20, 10, 5].map((part) => Math.ceil(step / part)));
  show(
    new SweepDraft({
      ...textOf(task),
      where: task.where ?? (run.remote?.server ? { server: run.remote.server } : { on: 'local' }),
      name: `${run.name} decays`,
      settings: { engine: task.settings.engine, device: task.settings.device },
      ...{ budgets, branchFrom: folder },
    }),
  );
}

export function openFile(file: string, { request, relative }: OpenedFile): void {
  const draft = new SweepDraft(request);
  draft.source = { file, relative };
  if (relative.some(({ key, isFound }) => key === 'trainer.dir' && !isFound)) draft.command.dir = '';
  show(draft);
}
