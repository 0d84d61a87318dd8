<!-- One series' chart, which has its curve fetched for as long as it is mounted. -->
<script lang="ts">
  import Maximize from '@lucide/svelte/icons/maximize-2';
  import Minimize from '@lucide/svelte/icons/minimize-2';
  import { untrack } from 'svelte';
  import { formatReading } from '../../../../core/charts/ticks.ts';
  import type { Axis, SeriesInfo } from '../../../../core/metrics/queries.ts';
  import { plural } from '../../../../core/system/units.ts';
  import Chart from '../../../components/chart/Chart.svelte';
  import { curveLines, FEW_POINTS } from '../../../components/series/curve-lines.ts';
  import type { SeriesFeed } from './feed.svelte.ts';
  import type { JobView } from './view.svelte.ts';

  interface Props {
    info: SeriesInfo;
    /** The page's, which this series may not have. */
    axis: Axis;
    feed: SeriesFeed;
    view: JobView;
    onexport: (name: string) => void;
  }
  let { info, axis: chosen, feed, view, onexport }: Props = $props();

  const LABELS = { step: 'Step', seconds: 'Seconds', tokens: 'Tokens' };
  const { name, format, hasTime, count, last, lastStep, min, max, notFiniteAt } = $derived(info);
  const isOfGpu = $derived(format === 'gpus');
  const axis = $derived((chosen === 'seconds' ? hasTime : !isOfGpu) ? chosen : 'step');
  const xLabel = $derived(isOfGpu ? 'Seconds' : LABELS[axis]);
  const yLabel = $derived(isOfGpu ? (/_percent$/.test(name) ? '%' : /_mib$/.test(name) ? 'MiB' : '') : '');
  const isLarge = $derived(view.enlarged === name);
  // An average of a few evaluations would only lag behind them.
  const smoothing = $derived(count > FEW_POINTS ? view.smoothing : 0);
  const own = $derived(view.charts.get(name));
  const curve = $derived(feed.curves.get(name));
  const lines = $derived(curve?.axis === axis ? curveLines(curve, name, isOfGpu ? 2 : 0) : []);
  const at = (step: number) => (isOfGpu ? `${formatReading(step)} s` : `step ${formatReading(step)}`);

  $effect(() => {
    const [wanted, drawing] = [name, { axis, points: isLarge ? 2000 : 600, smoothing, range: own?.zoom }];
    untrack(() => feed.wanted.set(wanted, drawing));
    return () => feed.wanted.delete(wanted);
  });
</script>

{#key chosen}
  <Chart
    title={name}
    {xLabel}
    {yLabel}
    {lines}
    {...own}
    height={isLarge ? 380 : 160}
    compact={!isLarge}
    hasLegend={false}
    onzoom={(zoom) => view.changeChart(name, { zoom })}
    onscales={(scales) => view.changeChart(name, scales)}
  >
    {#snippet actions()}
      {#if isLarge}<button
          type="button"
          class="quiet"
          title="Save every point as CSV"
          onclick={() => onexport(name)}
        >
          All points
        </button>{/if}
      <button
        type="button"
        class="quiet"
        aria-label="{isLarge ? 'Shrink' : 'Enlarge'} {name}"
        title={isLarge ? 'Shrink' : 'Enlarge, and export'}
        onclick={() => (view.enlarged = isLarge ? null : name)}
      >
        {#if isLarge}<Minimize size={13} />{:else}<Maximize size={13} />{/if}
      </button>
    {/snippet}
  </Chart>
{/key}
<p class="row small figures">
  <span>
    <strong data-testid="last">{formatReading(last)}</strong> <span class="muted">at {at(lastStep)}</span>
  </span>
  {#if notFiniteAt !== null}<span class="broken">× not finite at {at(notFiniteAt)}</span>{/if}
  {#if min < max && (isLarge || notFiniteAt === null)}
    <span class="muted">min {formatReading(min)}, max {formatReading(max)}</span>
  {/if}
  {#if isLarge}<span class="muted">{plural(count, 'point')}</span>{/if}
</p>

<style>
  p {
    flex-wrap: wrap;
    justify-content: space-between;
    row-gap: 0;
  }
  strong {
    font-weight: 580;
  }
  .broken {
    color: var(--bad);
  }
</style>
