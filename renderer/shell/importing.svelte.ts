/** Imports other tools' logs from anywhere in the window. `ImportPanel` shows how it goes. */
import type { ImportProgress, ImportResult } from '../../core/metrics/import/result.ts';
import type { CallContext } from '../../core/rpc/protocol.ts';
import { call } from '../lib/api.ts';
import { problemOf } from '../lib/attempt.ts';
import { router, routes } from '../lib/router.svelte.ts';
import { Task } from '../lib/task.svelte.ts';

class Importing {
  isChoosing = $state(false);
  readonly task = new Task<ImportResult, ImportProgress>();
  /** What is asked for while an import runs takes its turn. */
  private readonly waiting: string[][] = [];

  /** One that fails stops no other, and is then a note in their result. */
  private async importWaiting(context: CallContext<ImportProgress>): Promise<ImportResult> {
    const [results, errors]: [ImportResult[], unknown[]] = [[], []];
    for (let paths; !context.signal.aborted && (paths = this.waiting.shift());)
      await call('imports.add', { paths }, context).then(
        (result) => results.push(result),
        (error) => errors.push(error),
      );
    if (results.length === 0) throw errors[0];
    return {
      runs: results.flatMap(({ runs }) => runs),
      notes: [...errors.map((error) => problemOf(error).message), ...results.flatMap(({ notes }) => notes)],
    };
  }

  async start(paths: string[]): Promise<void> {
    this.waiting.push(paths);
    if (this.task.busy) return;
    const asked = location.hash;
    this.task.reset();
    const result = await this.task.run((context) => this.importWaiting(context));
    // A user who has gone on to another screen stays there.
    if (result?.runs.some(({ change }) => change === 'new') && location.hash === asked)
      router.go(routes.runs);
  }

  cancel(): void {
    this.waiting.length = 0;
    this.task.reset();
  }
}

export const importing = new Importing();

/** Asks for a path, and imports it. */
export const openImport = (): void => void (importing.isChoosing = true);

export const importPaths = (paths: string[]): void => void importing.start(paths);
