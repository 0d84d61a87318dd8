/** The content of the form that launches a command. It outlives the screen, so that leaving that loses nothing. */
import type { LaunchRequest, LaunchTask } from '../../../core/launch/placement/submit.ts';
import { joinWords, splitWords } from '../../../core/sweep/external/shell-words.ts';
import { AUTO, named, WhereForm } from '../../components/remote/where.svelte.ts';
import { attempt } from '../../lib/attempt.ts';
import type { StartProgress } from '../../lib/logins.svelte.ts';
import { router, routes } from '../../lib/router.svelte.ts';
import { Task } from '../../lib/task.svelte.ts';

class LaunchDraft {
  readonly starting = new Task<void, StartProgress>();
  readonly where = new WhereForm();
  name = $state('');
  command = $state('');
  dir = $state('');
  sync = $state('');

  readonly words = $derived(attempt(() => splitWords(this.command)));
  /** The script's name, where there is one. */
  readonly defaultName = $derived.by(() => {
    const words = this.words.value ?? [];
    return (words.find((word) => /\.(py|sh|js)$/.test(word)) ?? words.at(0) ?? '').replace(
      /^.*\/|\.\w+$/g,
      '',
    );
  });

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
    Object.assign(this, { name, command: joinWords(argv), dir: dir ?? '', sync: sync ?? '' });
    this.where.choosePlace(server === null ? AUTO : named(server));
    router.go(routes.launch);
  }
}

export const launchDraft = new LaunchDraft();
