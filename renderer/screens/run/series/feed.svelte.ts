/** Keeps a job's list of series up to date, and the curves of the charts that are in view. */
import { difference, group } from 'd3-array';
import { SvelteMap } from 'svelte/reactivity';
import { isActive } from '../../../../core/jobs/store/job-state.ts';
import type { Axis, Drawing, DrawnCurve, JobSeries, SeriesInfo } from '../../../../core/metrics/queries.ts';
import type { RunRow } from '../../../../core/train/catalog.ts';
import { call } from '../../../lib/api.ts';
import { live } from '../../../lib/live.svelte.ts';
import type { Task } from '../../../lib/task.svelte.ts';

const POLL_MS = 300;
/** Of a series, where a new point or a restart changes it. */
const stampOf = (info?: SeriesInfo) =>
  info && [info.format, info.count, info.firstStep, info.lastStep, info.last, info.min, info.max].join();

export interface FetchedCurve extends DrawnCurve {
  axis: Axis;
  /** What it was drawn from, and how. */
  stamp: string;
}

interface CurveRequest {
  name: string;
  drawing: Drawing;
  stamp: string;
}

/** Make it while a component initialises. */
export class SeriesFeed {
  readonly list: Task<JobSeries>;
  readonly drawing: Task<void>;
  /** An entry is replaced only when its series changes, so that the other charts do no work. */
  readonly series = new SvelteMap<string, SeriesInfo>();
  /** A chart enters its series here for as long as it is in view. */
  readonly wanted = new SvelteMap<string, Drawing>();
  readonly curves = new SvelteMap<string, FetchedCurve>();
  private polls = $state(0);

  constructor(run: () => RunRow) {
    const { id } = run();
    const isGrowing = $derived(isActive(run().state));
    const occasion = $derived([run().state, run().attempt, run().seriesStamp, this.polls].join());
    $effect(() => {
      const timer = isGrowing ? setInterval(() => document.hidden || this.refresh(), POLL_MS) : undefined;
      return () => clearInterval(timer);
    });
    this.list = live(
      () => occasion,
      async (signal) => this.take(await call('series.list', { id }, { signal })),
      POLL_MS / 3,
    );

    const requests = $derived(
      Array.from(this.wanted, ([name, drawing]) => ({
        name,
        drawing,
        stamp: JSON.stringify([drawing, stampOf(this.series.get(name)), run().seriesStamp]),
      })),
    );
    // After a failure, each poll is another try.
    this.drawing = live(
      () => [requests, this.polls],
      (signal) => this.draw(id, requests, signal),
      30,
    );
  }

  refresh(): void {
    this.polls++;
  }

  private take(listed: JobSeries): JobSeries {
    const names = listed.series.map(({ name }) => name);
    for (const gone of difference(this.series.keys(), names)) this.series.delete(gone);
    for (const info of listed.series)
      if (stampOf(info) !== stampOf(this.series.get(info.name))) this.series.set(info.name, info);
    return listed;
  }

  private async draw(id: string, requests: CurveRequest[], signal: AbortSignal): Promise<void> {
    for (const gone of difference(this.curves.keys(), this.wanted.keys())) this.curves.delete(gone);
    const stale = requests.filter(({ name, stamp }) => this.curves.get(name)?.stamp !== stamp);
    for (const alike of group(stale, ({ drawing }) => JSON.stringify(drawing)).values()) {
      const [{ drawing }] = alike;
      const names = alike.map(({ name }) => name);
      const curves = await call('series.curves', { ids: [id], names, ...drawing }, { signal });
      curves.forEach((curve, at) =>
        this.curves.set(curve.name, { ...curve, axis: drawing.axis, stamp: alike[at].stamp }),
      );
    }
  }
}
