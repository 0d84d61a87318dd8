/** The study or the pack of one model, as its tab shows it: being started, under way as a job, or ended. */
import type { WeightJob } from '../../../../core/api/features/weight-jobs.ts';
import type { JobEntry } from '../../../../core/jobs/store/registry.ts';
import type { CallContext } from '../../../../core/rpc/protocol.ts';
import type { Progress } from '../../../../core/system/progress.ts';
import { call } from '../../../lib/api.ts';
import { Task } from '../../../lib/task.svelte.ts';

type Job = Pick<WeightJob, 'id' | 'data'>;

export class FollowedJob<Result> extends Task<Result, Progress> {
  private readonly follow: (job: Job, context: CallContext<Progress>) => Promise<Result>;
  /** The last job that was followed, which is not taken up again. */
  private id: string | undefined;
  private isStarting = false;

  constructor(follow: (job: Job, context: CallContext<Progress>) => Promise<Result>) {
    super();
    this.follow = follow;
  }

  start(data: string[], submit: (signal: AbortSignal) => Promise<JobEntry>): void {
    void this.run(async (context) => {
      this.isStarting = true;
      const { id } = await submit(context.signal).finally(() => (this.isStarting = false));
      this.id = id;
      return this.follow({ id, data }, context);
    });
  }

  /** For a job that a terminal has started, or this window before it was loaded again. */
  takeUp(job: Job): void {
    if (this.busy || job.id === this.id) return;
    this.id = job.id;
    this.reset();
    void this.run((context) => this.follow(job, context));
  }

  stop(): void {
    const { id } = this;
    if (this.isStarting || id === undefined) this.cancel();
    // It is followed to its end, and whatever goes wrong shows there.
    else call('jobs.stop', { id }).catch(() => {});
  }
}
