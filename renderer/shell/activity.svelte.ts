/** Tells a user who is looking elsewhere how the jobs are doing: in the title, on the taskbar, and when one ends or gets an alert. */
import { untrack } from 'svelte';
import { ALERT_LABELS } from '../../core/jobs/store/alert-words.ts';
import { isActive } from '../../core/jobs/store/job-state.ts';
import { formatLoss } from '../../core/system/units.ts';
import type { RunRow } from '../../core/train/catalog.ts';
import { call } from '../lib/api.ts';
import { router, routes } from '../lib/router.svelte.ts';
import { workspace } from '../lib/workspace.svelte.ts';

interface News {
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
async function endingOf(id: string): Promise<News | null> {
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

/** A sweep goes on past a run of Anneal's trainer that diverges, so that counts as an alert and not as an ending. */
function alertsOf(run: RunRow): (News & { key: string; raisedAt: string })[] {
  const { id, name, attempt, alerts, sweep, problem, task } = run;
  const diverged = sweep &&
    task &&
    problem?.code === 'diverged' && {
      kind: 'loss-not-finite' as const,
      message: problem.message,
      raisedAt: run.endedAt ?? '',
    };
  return [...alerts, ...(diverged ? [diverged] : [])].map(({ kind, message, raisedAt }) => {
    return {
      key: `${id} ${attempt} ${kind}`,
      raisedAt,
      id,
      title: `${name}: ${ALERT_LABELS[kind]}`,
      detail: message,
      route: routes.run(id),
    };
  });
}

/** Notifications with one tag replace each other, as they must when several pages are open. */
async function notify({ title, detail, route }: News, tag: string): Promise<void> {
  if (document.hasFocus() || !(await call('workspace.settings', {})).notify) return;
  call('desktop.attention', {}).catch(() => {});
  if (window.Notification?.permission !== 'granted') return;
  new Notification(title, { body: detail, tag }).onclick = () => {
    router.go(route);
    window.focus();
    void call('desktop.raise', {});
  };
}

class Activity {
  ending = $state.raw<News>();
  private readonly active = $derived([...workspace.runs.values()].filter(({ state }) => isActive(state)));

  /** The newest alert of a job that is still active. */
  readonly alert = $derived(
    this.active
      .flatMap(alertsOf)
      .sort((a, b) => a.raisedAt.localeCompare(b.raisedAt))
      .at(-1),
  );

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
    await notify(ending, ending.route);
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
    // The alerts that jobs have when the window opens are in sight, and need no notification.
    let known: Record<string, unknown> | undefined;
    $effect(() => {
      if (!workspace.loaded) return;
      const alerts = [...workspace.runs.values()].flatMap(alertsOf);
      for (const alert of alerts)
        if (known && !(alert.key in known)) void notify(alert, alert.key).catch(() => {});
      known = { ...known, ...Object.fromEntries(alerts.map(({ key }) => [key, true])) };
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
