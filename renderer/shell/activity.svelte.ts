/** Tells a user who is looking elsewhere how the jobs are doing: in the title, on the taskbar, and when one ends. */
import { untrack } from 'svelte';
import { isActive } from '../../core/jobs/store/job-state.ts';
import { formatLoss } from '../../core/system/units.ts';
import type { RunRow } from '../../core/train/catalog.ts';
import { call } from '../lib/api.ts';
import { router, routes } from '../lib/router.svelte.ts';
import { workspace } from '../lib/workspace.svelte.ts';

interface Ending {
  /** Of the job, or of one of the sweep's. */
  id: string;
  title: string;
  detail: string;
  route: string;
}

const ENDINGS: Partial<Record<string, string>> = {
  done: 'is done',
  failed: 'has failed',
  interrupted: 'was interrupted',
};

/** A sweep's jobs count as one. */
const routeOf = ({ id, sweep }: RunRow) => (sweep ? routes.sweep(sweep) : routes.run(id));

/** Null for a job that the user has stopped or deleted, which needs no telling. */
async function endingOf(id: string): Promise<Ending | null> {
  const run = workspace.runs.get(id);
  if (!run) return null;
  const sweep = run.sweep ? await call('sweeps.get', { id: run.sweep }).catch(() => null) : undefined;
  const words = sweep !== null && ENDINGS[(sweep ?? run).state];
  if (!words) return null;
  const best = run.progress?.bestVal;
  const detail = sweep
    ? `${sweep.branches.filter(({ job }) => job?.state === 'done').length} of ${sweep.branches.length} branches are done.`
    : (run.problem?.message ?? (best == null ? '' : `Its best validation loss is ${formatLoss(best)}.`));
  return { id, title: `${sweep?.record.name ?? run.name} ${words}`, detail, route: routeOf(run) };
}

class Activity {
  ending = $state.raw<Ending>();
  private readonly active = $derived([...workspace.runs.values()].filter(({ state }) => isActive(state)));

  /** Over all the jobs of the runs and sweeps that are under way. Null if none is running. */
  readonly percent = $derived.by(() => {
    if (!this.active.some(({ state }) => state === 'running')) return null;
    const underWay = this.active.map(routeOf);
    const jobs = [...workspace.runs.values()].filter((run) => underWay.includes(routeOf(run)));
    const shareOf = ({ state, progress, activity: step }: RunRow) =>
      !isActive(state) ? 1 : progress?.phase === 'training' ? progress.fraction : (step?.fraction ?? 0);
    return Math.floor((100 * jobs.reduce((sum, run) => sum + shareOf(run), 0)) / jobs.length);
  });

  private async announce(id: string): Promise<void> {
    const ending = await endingOf(id);
    if (!ending) return;
    this.ending = ending;
    if (document.hasFocus() || window.Notification?.permission !== 'granted') return;
    if (!(await call('workspace.settings', {})).notify) return;
    new Notification(ending.title, { body: ending.detail, tag: ending.route }).onclick = () => {
      router.go(ending.route);
      window.focus();
      void call('desktop.raise', {});
    };
  }

  /** Call it once, while a component initialises. */
  follow(): void {
    let before: Record<string, string> = {};
    $effect(() => {
      const now = Object.fromEntries(this.active.map((run) => [routeOf(run), run.id]));
      for (const [route, id] of Object.entries(before))
        if (!(route in now)) queueMicrotask(() => void this.announce(id));
      before = now;
    });
    // A sweep that is asked for less changes its state with no job starting or ending.
    $effect(() => {
      void router.current;
      const told = untrack(() => this.ending);
      if (told)
        void untrack(() => endingOf(told.id)).then(
          (now) => this.ending === told && (this.ending = now ?? undefined),
        );
    });
    $effect(() => {
      const { percent } = this;
      document.title = percent === null ? 'Anneal' : `${percent} % · Anneal`;
      call('desktop.progress', { fraction: percent === null ? null : percent / 100 }).catch(() => {});
    });
  }
}

export const activity = new Activity();
