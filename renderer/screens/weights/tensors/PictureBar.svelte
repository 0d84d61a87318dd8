<!-- The values under the pointer, and the buttons that zoom. -->
<script lang="ts">
  import Minus from '@lucide/svelte/icons/minus';
  import Plus from '@lucide/svelte/icons/plus';
  import type { TensorRow } from '../../../../core/weights/analysis/inspect.ts';
  import { coordinatesOf } from '../../../../core/weights/analysis/picture-layout.ts';
  import { call } from '../../../lib/api.ts';
  import { live } from '../../../lib/live.svelte.ts';
  import type { Viewport } from './viewport.svelte.ts';

  /** One model, or two to compare. */
  let { paths, tensor, viewport }: { paths: string[]; tensor: TensorRow; viewport: Viewport } = $props();

  const place = $derived(
    viewport.pointed && viewport.pointed.row * viewport.columns + viewport.pointed.column,
  );
  const reading = live(
    () => place,
    async (signal) => {
      const [at, { name, shape, count }] = [place, tensor];
      if (at === undefined || at >= count) return undefined;
      const [a, ...others] = await Promise.all(
        paths.map((path) => call('weights.valueAt', { path, tensor: name, place: at }, { signal })),
      );
      const values =
        others.length > 0
          ? `A ${a.text}, B ${others[0].text}`
          : `${a.text}, as fp16 0x${a.half.toString(16).toUpperCase().padStart(4, '0')}`;
      return `[${coordinatesOf(shape, at).join(', ')}] ${values}`;
    },
    20,
  );
</script>

<div class="row">
  <span class={['grow truncate small figures', { muted: !reading.result }]} data-testid="pointed">
    {reading.result ?? 'Point at a value. Scroll to zoom, and drag to pan.'}
  </span>
  {#if viewport.zoomed}<button class="quiet" onclick={() => viewport.zoom(0)}>Fit</button>{/if}
  <button class="quiet" aria-label="Zoom out" onclick={() => viewport.zoom(0.5)}><Minus size={14} /></button>
  <button class="quiet" aria-label="Zoom in" onclick={() => viewport.zoom(2)}><Plus size={14} /></button>
</div>
