/** The columns, filters and comparison that are chosen for a table. Those of the last table outlive a reload. */
import { stored } from '../playground/stored.svelte.ts';

const blank = (file: string) => ({
  file,
  chosen: { params: '', tokens: '', loss: '' },
  filters: [{ column: '', value: '' }],
  by: '',
  control: '',
});

const view = stored('fit', blank(''));

export function viewOf(file: string): typeof view {
  return view.file === file ? view : Object.assign(view, blank(file));
}
