/** The task files that the playground scores a model on, and how. */
import { router, routes } from '../../lib/router.svelte.ts';
import { stored } from './stored.svelte.ts';

export const tasksForm = stored('playground.tasks', { files: [] as string[], context: '', encoding: '' });

/** Shows them with the playground's model, if it is open, and otherwise with the newest. */
export function openTasks(files: string[]): void {
  tasksForm.files.push(...files.filter((file) => !tasksForm.files.includes(file)));
  const { section, argument } = router.current;
  router.go(routes.playgroundOn(section === 'playground' ? argument : '', 'tasks'));
}
