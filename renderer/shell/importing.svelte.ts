/** Imports other tools' logs from anywhere in the window. `ImportPanel` shows how it goes. */
import type { ImportProgress, ImportResult } from '../../core/metrics/import/result.ts';
import { call } from '../lib/api.ts';
import { router, routes } from '../lib/router.svelte.ts';
import { Task } from '../lib/task.svelte.ts';

class Importing {
  isChoosing = $state(false);
  readonly task = new Task<ImportResult, ImportProgress>();
  /** What was asked for while another import ran. */
  private readonly waiting: string[][] = [];

  async start(paths: string[]): Promise<void> {
    if (this.task.busy) return void this.waiting.push(paths);
    const asked = location.hash;
    this.task.reset();
    const result = await this.task.run((context) => call('imports.add', { paths }, context));
    const next = this.waiting.shift();
    if (next) return this.start(next);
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
