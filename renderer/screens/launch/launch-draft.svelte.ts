/** The content of the form that launches a command. It outlives the screen, so that leaving that loses nothing. */
import type { LaunchRequest, LaunchTask } from '../../../core/launch/placement/submit.ts';
import { AUTO, WhereForm } from '../../components/remote/where.svelte.ts';
import { attempt } from '../../lib/attempt.ts';
import type { StartProgress } from '../../lib/logins.svelte.ts';
import { router, routes } from '../../lib/router.svelte.ts';
import { Task } from '../../lib/task.svelte.ts';
import { commandArguments, commandName, commandText } from './command-text.ts';
import { readCount } from './count-field.ts';

class LaunchDraft {
  readonly starting = new Task<void, StartProgress>();
  readonly where = new WhereForm();
  name = $state('');
  command = $state('');
  dir = $state('');
  sync = $state('');
  logs = $state('');
  gpus = $state('');
  nodes = $state('');

  readonly words = $derived(attempt(() => commandArguments(this.command)));
  readonly defaultName = $derived(commandName(this.command));
  readonly gpuCount = $derived(readCount('gpus', this.gpus));
  readonly nodeCount = $derived(readCount('nodes', this.nodes));

  readonly request = $derived.by((): LaunchRequest | undefined => {
    const argv = this.words.value;
    const folders = { dir: this.dir.trim() || undefined, sync: this.sync.trim() || undefined };
    const [gpus, nodes] = [this.gpuCount.value, this.nodeCount.value];
    // For several GPUs, the form has no field for an index.
    const problem = this.gpuCount.problem ?? this.nodeCount.problem ?? (!gpus && this.where.gpuProblem);
    if (!argv?.length || problem) return undefined;
    const where = { ...this.where.where(), ...(gpus && { gpu: undefined }), ...folders };
    const logs = this.logs.trim() || undefined;
    return { name: this.name.trim() || this.defaultName, argv, where, gpus, nodes, logs };
  });

  constructor() {
    this.where.place = AUTO;
  }

  openClone(name: string, server: string | null, task: LaunchTask): void {
    const { argv, dir, sync, logs = '', gpus = '', nodes = '' } = task;
    Object.assign(this, { name, command: commandText(argv), dir: dir ?? '', sync: sync ?? '', logs });
    Object.assign(this, { gpus: String(gpus), nodes: String(nodes) });
    this.where.fill({ server: server ?? AUTO });
    router.go(routes.launch);
  }
}

export const launchDraft = new LaunchDraft();
