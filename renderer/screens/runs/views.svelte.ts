/** The view that the Runs screen shows, and the saved ones. */
import type { Problem } from '../../../core/system/errors.ts';
import {
  defaultView,
  presentViewSchema,
  type PresentView,
  type RunView,
} from '../../../core/workspace/run-view.ts';
import type { SavedView, SavedViews } from '../../../core/workspace/saved-views.ts';
import { call } from '../../lib/api.ts';
import { attempt, problemOf } from '../../lib/attempt.ts';

/** Each window has its own copy for a reload. The workspace has the last one, for a restart. */
const OWN_COPY = 'runs-view';
const KEEP_AFTER_MS = 200;

const isSame = (a: RunView, b: RunView) => JSON.stringify(a) === JSON.stringify(b);

/** The list with the item at its end, or without it. */
export const toggled = (items: string[], item: string, isIn: boolean): string[] => [
  ...items.filter((other) => other !== item),
  ...(isIn ? [item] : []),
];

class Views {
  present = $state.raw(defaultView());
  private savedAs = $state<string | null>(null);
  isRestored = $state(false);
  /** Counts the views that were opened, each of which starts with fresh charts. */
  openings = $state(0);
  stored = $state.raw<SavedViews>({ saved: [], unreadable: [] });
  problem = $state.raw<Problem>();
  private keeping: ReturnType<typeof setTimeout> | undefined;

  /** The saved view that the present one was opened from. */
  readonly opened = $derived(this.stored.saved.find(({ id }) => id === this.savedAs));
  readonly isChanged = $derived(!isSame(this.present, this.opened?.view ?? defaultView()));

  constructor() {
    void this.restore();
  }

  private async restore(): Promise<void> {
    const own = attempt(() => presentViewSchema.parse(JSON.parse(sessionStorage.getItem(OWN_COPY) ?? '')));
    const kept = own.value ?? (await call('views.present', {}).catch(() => null));
    if (kept) [this.present, this.savedAs] = [kept.view, kept.savedAs];
    this.isRestored = true;
  }

  private show(present: PresentView): void {
    [this.present, this.savedAs] = [present.view, present.savedAs];
    attempt(() => sessionStorage.setItem(OWN_COPY, JSON.stringify(present)));
    clearTimeout(this.keeping);
    this.keeping = setTimeout(() => void this.tell(call('views.keep', present)), KEEP_AFTER_MS);
  }

  private async tell(work: Promise<unknown>): Promise<void> {
    this.problem = await work.then(() => undefined, problemOf);
  }

  change(change: Partial<RunView>): void {
    this.show({ view: { ...this.present, ...change }, savedAs: this.savedAs });
  }

  /** Without one, the screen is as it first was. */
  open(saved?: SavedView): void {
    this.openings++;
    this.show({ view: saved?.view ?? defaultView(), savedAs: saved?.id ?? null });
  }

  refresh(): Promise<void> {
    return this.tell(call('views.list', {}).then((stored) => (this.stored = stored)));
  }

  async saveAs(name: string): Promise<void> {
    const { id } = await call('views.add', { name, view: this.present });
    await this.refresh();
    this.show({ view: this.present, savedAs: id });
  }

  async edit(id: string, change: { name?: string; view?: RunView }): Promise<void> {
    await call('views.change', { id, ...change }).finally(() => this.refresh());
  }

  async delete(id: string): Promise<void> {
    await call('views.delete', { id });
    await this.refresh();
  }
}

export const views = new Views();
