/** The workspace's benchmark tables, and the ingest that is under way. It goes on while the user looks elsewhere. */
import type { TableListing } from '../../../core/api/features/benchmarks.ts';
import type { IngestReport } from '../../../core/benchmarks/ingest.ts';
import type { IngestRequest } from '../../../core/benchmarks/plan.ts';
import type { Progress } from '../../../core/system/progress.ts';
import { call } from '../../lib/api.ts';
import { router, routes } from '../../lib/router.svelte.ts';
import { Task } from '../../lib/task.svelte.ts';

type Request = Partial<IngestRequest> & { table: string };

class Tables {
  readonly listing = new Task<TableListing>();
  readonly ingesting = new Task<IngestReport, Progress>();
  /** Paths that wait for the user to confirm their preview. */
  offered = $state.raw<string[]>();
  private lastIngest = Promise.resolve();

  async refresh(): Promise<void> {
    await this.listing.run((context) => call('benchmarks.list', {}, context));
  }

  offer(paths: string[]): void {
    this.offered = paths;
    if (router.current.section !== 'benchmarks') router.go(routes.benchmarks);
  }

  /** It waits for those that were asked for before it, since starting the task again would cancel them. */
  ingest(request: Request): Promise<void> {
    this.offered = undefined;
    return (this.lastIngest = this.lastIngest.then(() => this.ingestNow(request)));
  }

  private async ingestNow(request: Request): Promise<void> {
    this.ingesting.reset();
    const shown = router.current.argument;
    const report = await this.ingesting.run(async (context) => {
      const done = await call('benchmarks.ingest', request, context);
      await this.refresh();
      return done;
    });
    const { section, argument } = router.current;
    // A user who has turned to another table meanwhile stays there.
    if (report && section === 'benchmarks' && argument === shown && argument !== request.table)
      router.go(routes.table(request.table));
  }

  /** The table of the workspace's own runs, brought up to date. */
  async openRuns(): Promise<void> {
    router.go(routes.benchmarks);
    await this.refresh();
    const holder = this.listing.result?.tables.find(({ sources }) =>
      sources.some(({ path }) => path === null),
    );
    await this.ingest({ table: holder?.name ?? 'Runs', runs: true });
    if (router.current.section === 'benchmarks') router.go(routes.table(holder?.name ?? 'Runs', 'rows'));
  }
}

export const tables = new Tables();
