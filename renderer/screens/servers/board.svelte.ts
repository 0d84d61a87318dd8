/** The live state of the workspace's servers, for as long as it is watched. */
import { SvelteMap, SvelteSet } from 'svelte/reactivity';
import type { ProbeEvent } from '../../../core/api/features/servers.ts';
import type { ServersFile } from '../../../core/servers/config/servers-file.ts';
import type { ServerView } from '../../../core/servers/probe/status.ts';
import { questionsOfCall } from '../../../core/servers/ssh/questions.ts';
import { toProblem, type Problem } from '../../../core/system/errors.ts';
import { call } from '../../lib/api.ts';
import { logins } from '../../lib/logins.svelte.ts';

export const HISTORY_SAMPLES = 60;

export class Board {
  file = $state.raw<ServersFile>();
  problem = $state.raw<Problem>();
  /** By server name. One that has not answered yet has none. */
  readonly views = new SvelteMap<string, ServerView>();
  readonly retrying = new SvelteSet<string>();
  private readonly histories = new SvelteMap<string, number[]>();

  /** In the order of the servers file. */
  get answered(): ServerView[] {
    return this.file?.servers.flatMap(({ name }) => this.views.get(name) ?? []) ?? [];
  }

  historyOf(server: string, index: number): number[] {
    return this.histories.get(`${index} ${server}`) ?? [];
  }

  /** Returns the function that ends it. */
  watch(): () => void {
    const controller = new AbortController();
    const questions = questionsOfCall(logins.emit);
    const emit = (event: ProbeEvent) => {
      if ('lab' in event) this.setFile(event.lab);
      else if ('problem' in event) [this.file, this.problem] = [undefined, event.problem];
      else if ('view' in event) this.show(event.view);
      else questions.emit(event);
    };
    call('servers.watch', {}, { signal: controller.signal, emit })
      .catch((error) => controller.signal.aborted || emit({ problem: toProblem(error) }))
      .finally(questions.end);
    return () => controller.abort();
  }

  async retry(name: string): Promise<void> {
    this.retrying.add(name);
    try {
      this.show(await call('servers.retry', { name }, { emit: logins.emit }));
    } catch (error) {
      this.problem = toProblem(error);
    } finally {
      this.retrying.delete(name);
    }
  }

  /** A server's view under its former settings no longer holds. */
  private setFile(file: ServersFile): void {
    const settingsIn = (each: ServersFile | undefined, name: string) =>
      JSON.stringify(each?.servers.find((server) => server.name === name));
    for (const name of this.views.keys())
      if (settingsIn(file, name) !== settingsIn(this.file, name)) this.views.delete(name);
    [this.file, this.problem] = [file, undefined];
  }

  private show(view: ServerView): void {
    const isContinued = this.views.get(view.name)?.reachable;
    for (const { index, samples } of view.gpus) {
      const earlier = isContinued ? this.historyOf(view.name, index) : [];
      this.histories.set(`${index} ${view.name}`, [...earlier, ...samples].slice(-HISTORY_SAMPLES));
    }
    this.views.set(view.name, view);
  }
}
