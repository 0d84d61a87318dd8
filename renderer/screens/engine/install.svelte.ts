/** The install of a runtime, which goes on while the user looks at other screens. */
import type { InstallProgress } from '../../../core/engines/runtime/install.ts';
import { Task } from '../../lib/task.svelte.ts';

export const installing = new Task<unknown, InstallProgress>();
