/** The state that every screen shares: the live list of runs, and the engine that a run would get. */
import { SvelteMap } from 'svelte/reactivity';
import type { EnginePreview } from '../../core/engines/select.ts';
import { toProblem, type Problem } from '../../core/system/errors.ts';
import type { RunRow } from '../../core/train/catalog.ts';
import { call } from './api.ts';

class Workspace {
  readonly runs = new SvelteMap<string, RunRow>();
  readonly sweepJobs = $derived([...this.runs.values()].filter(({ sweep }) => sweep));
  /** The runs that have a checkpoint, the newest first. */
  readonly trained = $derived(
    [...this.runs.values()]
      .filter((run) => run.latestCheckpoint)
      .sort((a, b) => b.createdAt.localeCompare(a.createdAt)),
  );
  /** Those that any job has. */
  readonly tags = $derived(
    [...new Set([...this.runs.values()].flatMap(({ annotations }) => annotations.tags))].sort((a, b) =>
      a.localeCompare(b),
    ),
  );
  loaded = $state(false);
  /** What the last deletion had to leave on servers. */
  leftBehind = $state.raw<string[]>([]);
  forecast = $state.raw<EnginePreview>();
  /** Set when the host can no longer be followed. */
  problem = $state.raw<Problem>();

  constructor() {
    call(
      'runs.watch',
      {},
      {
        emit: ({ changed, removed }) => {
          for (const row of changed) this.runs.set(row.id, row);
          for (const id of removed) this.runs.delete(id);
          this.loaded = true;
        },
      },
    ).catch((error) => (this.problem = toProblem(error)));
    void this.refreshForecast();
  }

  /** For a run's folder, or one of its checkpoints. */
  runHolding(path: string): RunRow | undefined {
    return this.trained.find(
      ({ folder }) => path.startsWith(folder) && /^([\\/]checkpoints[\\/]|$)/.test(path.slice(folder.length)),
    );
  }

  async refreshForecast(): Promise<void> {
    this.forecast = await call('engines.forecast', {}).catch(() => undefined);
  }

  /** Shows the effect of an action at once, without waiting for the next change to arrive. */
  async refreshRun(id: string): Promise<void> {
    this.runs.set(id, await call('runs.get', { id }));
  }

  /** The same, where the action has told its effect. */
  changeRun(id: string, change: Partial<RunRow>): void {
    const run = this.runs.get(id);
    if (run) this.runs.set(id, { ...run, ...change });
  }
}

export const workspace = new Workspace();
