/** Follows a model's files, so that what is shown of them goes when they change. */
import { call } from '../../lib/api.ts';

/**
 * `stamp` is undefined until it is known, and differs after each change. Call it while a component initialises.
 */
export function watchModel(pathOf: () => string | undefined): { readonly stamp: string | undefined } {
  const path = $derived(pathOf());
  let known = $state.raw<{ path: string; stamp: string }>();
  $effect(() => {
    const watched = path;
    if (watched === undefined) return;
    const controller = new AbortController();
    const emit = ({ stamp }: { stamp: string }) => (known = { path: watched, stamp });
    // What cannot be watched cannot be opened either, and the attempt to open it says why.
    call('weights.watch', { path: watched }, { signal: controller.signal, emit }).catch(
      () => controller.signal.aborted || emit({ stamp: known?.stamp ?? 'unknown' }),
    );
    return () => controller.abort();
  });
  const stamp = $derived(known?.path === path ? known?.stamp : undefined);
  return {
    get stamp() {
      return stamp;
    },
  };
}
