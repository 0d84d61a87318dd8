<!-- A tensor as a picture. While a sharper one is fetched, the last one is moved and stretched to fit. -->
<script lang="ts">
  import { formatValue } from '../../../../core/system/units.ts';
  import { COLOURS, type View } from '../../../../core/weights/analysis/picture-layout.ts';
  import Notice from '../../../components/Notice.svelte';
  import { call } from '../../../lib/api.ts';
  import { live } from '../../../lib/live.svelte.ts';
  import { panAndZoom, type Viewport } from './viewport.svelte.ts';

  interface Props {
    label: string;
    subject: { path: string; tensor: string; view: View; against?: string };
    viewport: Viewport;
    /** The magnitude of the fullest colour: one to use, and the one that was used. */
    scale?: number;
    onscale?: (scale: number) => void;
  }
  let { label, subject, viewport, scale, onscale }: Props = $props();

  const MAX_SIDE = 2048;
  const rgb = (colour: number[]) => `rgb(${colour.join()})`;
  let canvas: HTMLCanvasElement;

  // A binding is set only when the frame's size changes, and a new viewport must know it too.
  const frame = $state({ width: 0, height: 0 });
  $effect(() => void Object.assign(viewport, frame));

  const picture = live(
    () => [subject, viewport.cover, viewport.width, viewport.height, scale],
    async (signal) => {
      const [region, of] = [viewport.cover, viewport];
      if (of.width < 1 || of.height < 1) return undefined;
      const most = { width: Math.min(MAX_SIDE, of.width), height: Math.min(MAX_SIDE, of.height) };
      const drawn = await call('weights.picture', { ...subject, region, most, scale }, { signal });
      const data = new ImageData(new Uint8ClampedArray(drawn.pixels), drawn.width, drawn.height);
      onscale?.(drawn.scale);
      return { of, region, scale: drawn.scale, image: await createImageBitmap(data) };
    },
    30,
  );

  $effect(() => {
    const { width, height, region: shown } = viewport;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const context = canvas.getContext('2d');
    if (!context || picture.result?.of !== viewport) return;
    const { region, image } = picture.result;
    const [across, down] = [canvas.width / shown.width, canvas.height / shown.height];
    context.imageSmoothingEnabled = false;
    context.drawImage(
      image,
      (region.x - shown.x) * across,
      (region.y - shown.y) * down,
      region.width * across,
      region.height * down,
    );
  });
</script>

<div class="stack picture">
  <div class="frame" bind:clientWidth={frame.width} bind:clientHeight={frame.height}>
    <canvas
      bind:this={canvas}
      tabindex="0"
      aria-label="{label}. Plus and minus zoom, and the arrows pan."
      aria-busy={picture.result?.of !== viewport}
      {@attach panAndZoom(viewport)}
    ></canvas>
    {#if picture.problem}<div class="over"><Notice problem={picture.problem} /></div>{/if}
  </div>
  <p class="row muted small figures legend">
    {#if subject.view === 'codec'}
      Red is the high byte of each fp16 value, and green the low one.
    {:else if subject.view === 'high' || subject.view === 'low'}
      0 <i class="ramp" style:--colours="black, white"></i> 255
    {:else}
      {const full = $derived(
        picture.result && picture.result.scale > Number.MIN_VALUE ? picture.result.scale : 0,
      )}
      ±{formatValue(full)}
      <i class="ramp" style:--colours={[COLOURS.negative, COLOURS.zero, COLOURS.positive].map(rgb).join()}
      ></i>
      <i style:background={rgb(COLOURS.nan)}></i>NaN <i style:background={rgb(COLOURS.infinite)}></i>Inf
    {/if}
  </p>
</div>

<style>
  .picture {
    flex: 1;
    gap: 6px;
  }
  .frame {
    position: relative;
    flex: 1;
    min-height: 160px;
    background: var(--sunken);
  }
  canvas {
    position: absolute;
    width: 100%;
    height: 100%;
    cursor: crosshair;
    touch-action: none;
  }
  .over {
    position: absolute;
    inset: var(--space-3);
  }
  .legend {
    gap: 5px;
    white-space: nowrap;
  }
  i {
    flex: none;
    width: 9px;
    height: 9px;
    outline: 1px solid var(--line-strong);
  }
  .ramp {
    flex: 0 1 90px;
    margin-right: 3px;
    background: linear-gradient(to right, var(--colours));
  }
</style>
