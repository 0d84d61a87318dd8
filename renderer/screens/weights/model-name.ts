/** A model's name in a list. */
import { baseName } from '../../lib/paths.ts';
import { workspace } from '../../lib/workspace.svelte.ts';

export const modelName = (path: string): string =>
  [workspace.runHolding(path)?.name, baseName(path)].filter(Boolean).join(' / ');
