/** The content of the form that launches a command. It outlives the screen, so that leaving that loses nothing. */
import type { LaunchRequest, LaunchTask } from '../../../core/launch/placement/submit.ts';
import { AUTO, WhereForm } from '../../components/remote/where.svelte.ts';
import { attempt } from '../../lib/attempt.ts';
import type { StartProgress } from '../../lib/logins.svelte.ts';
import { router, routes } from '../../lib/router.svelte.ts';
import { Task } from '../../lib/task.svelte.ts';
import { commandArguments, commandName, commandText } from './command-text.ts';

class LaunchDraft {
  readonly starting = new Task<void, StartProgress>();
  readonly where = new WhereForm();
  name = $state('');
  command = $state('');
  dir = $state('');
  sync = $state('');

  readonly words = $derived(attempt(() => commandArguments(this.command)));
  readonly defaultName = $derived(commandName(this.command));

  readonly request = $derived.by((): LaunchRequest | undefined => {
    const argv = this.words.value;
    const folders = { dir: this.dir.trim() || undefined, sync: this.sync.trim() || undefined };
    if (!argv?.length || this.where.gpuProblem) return undefined;
    return { name: this.name.trim() || this.defaultName, argv, where: { ...this.where.where(), ...folders } };
  });

  constructor() {
    this.where.place = AUTO;
  }

  openClone(name: string, server: string | null, { argv, dir, sync }: LaunchTask): void {
    Object.assign(this, { name, command: commandText(argv), dir: dir ?? '', sync: sync ?? '' });
    this.where.fill({ server: server ?? AUTO });
    router.go(routes.launch);
  }
}

export const launchDraft = new LaunchDraft();
