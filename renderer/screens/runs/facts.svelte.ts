/** What the series of many runs come to. A run is asked about once, and again only while it runs or after it has changed. */
/* eslint-disable svelte/prefer-svelte-reactivity -- These maps and sets are replaced, never changed. */
import type { RunFacts } from '../../../core/metrics/queries.ts';
import type { RunRow } from '../../../core/train/catalog.ts';
import { call } from '../../lib/api.ts';
import { live } from '../../lib/live.svelte.ts';
import { everySecond } from '../../lib/poll.ts';
import type { Task } from '../../lib/task.svelte.ts';

/** The list fills in by this many runs at a time. */
const BATCH = 100;
export const REFETCH_MS = 100;

export const isGrowing = ({ state }: RunRow): boolean => state === 'running';

/** Of a run that is not growing, the series stay as they are for as long as this does. */
export const stampOf = ({ id, state, attempt, endedAt, seriesStamp }: RunRow): string =>
  [id, state, attempt, endedAt, seriesStamp].join();

interface Answer {
  facts: RunFacts;
  stamp: string;
  finals: Set<string>;
  /** Of all the runs that were asked about with it. */
  names: string[];
}

export class Facts {
  private answers = $state.raw(new Map<string, Answer>());

  of({ id }: RunRow): RunFacts | undefined {
    return this.answers.get(id)?.facts;
  }

  /** Undefined until it is known. */
  has({ id }: RunRow, series: string): boolean | undefined {
    const answer = this.answers.get(id);
    return answer?.finals.has(series) ? answer.facts.finals.has(series) : undefined;
  }

  /** The series that these runs have, and perhaps a few that only others have. */
  namesIn(runs: RunRow[]): string[] {
    return [...new Set([...new Set(runs.map(({ id }) => this.answers.get(id)?.names ?? []))].flat())];
  }

  /** The runs for which these final values are not known, or no longer. */
  unread(runs: RunRow[], finals: string[]): RunRow[] {
    return runs.filter((run) => {
      const answer = this.answers.get(run.id);
      return answer?.stamp !== stampOf(run) || !finals.every((name) => answer.finals.has(name));
    });
  }

  /** Keeps them up to date while a component is shown. Call it while that initialises. */
  follow(wanted: () => { runs: RunRow[]; finals: string[] }): Task<void> {
    return live(
      () => wanted().runs.some(isGrowing) && everySecond(),
      async (signal) => {
        const { runs, finals } = wanted();
        const due = [...new Set([...runs.filter(isGrowing), ...this.unread(runs, finals)])];
        for (let first = 0; first < due.length; first += BATCH)
          await this.read(due.slice(first, first + BATCH), finals, signal);
      },
      REFETCH_MS,
    );
  }

  private async read(runs: RunRow[], finals: string[], signal: AbortSignal): Promise<void> {
    const overview = await call('series.overview', { ids: runs.map(({ id }) => id), finals }, { signal });
    const shared = { finals: new Set(finals), names: overview.names };
    const read = runs.map(
      (run, at) => [run.id, { ...shared, facts: overview.runs[at], stamp: stampOf(run) }] as const,
    );
    this.answers = new Map([...this.answers, ...read]);
  }
}
