<!-- The ticked runs: their charts, the settings in which they differ, and what can be done with them all. -->
<script lang="ts">
  import Tag from '@lucide/svelte/icons/tag';
  import { innerHeight } from 'svelte/reactivity/window';
  import { formatInteger, plural } from '../../../core/system/units.ts';
  import { MAX_CHARTED_RUNS, MAX_CHARTS } from '../../../core/workspace/run-view.ts';
  import TagDialog from '../../components/jobs/TagDialog.svelte';
  import Notice from '../../components/Notice.svelte';
  import SeriesPicker from '../../components/series/SeriesPicker.svelte';
  import Smoothing from '../../components/series/Smoothing.svelte';
  import ExportMetrics from '../../components/training/ExportMetrics.svelte';
  import { Task } from '../../lib/task.svelte.ts';
  import { AXIS_LABELS } from '../../lib/words/metric-labels.ts';
  import { Facts } from './facts.svelte.ts';
  import { runLabels } from './listed-run.ts';
  import { defaultSeries, LOSSES } from './overlay.ts';
  import OverlayChart from './OverlayChart.svelte';
  import { runList } from './run-list.svelte.ts';
  import SettingsDiff from './SettingsDiff.svelte';
  import TokenNotices from './TokenNotices.svelte';
  import { toggled, views } from './views.svelte.ts';

  const { axis, smoothing, bands, logX, logY, charts: chosen } = $derived(views.present);
  const { compared, comparedGroups, colours } = $derived(runList);
  const runs = $derived(compared.slice(0, MAX_CHARTED_RUNS));
  const labels = $derived(runLabels(compared));

  const facts = new Facts();
  const wanted = $derived({ runs, finals: [...LOSSES, ...chosen] });
  const reading = facts.follow(() => wanted);
  const isReading = $derived(facts.unread(runs, wanted.finals).length > 0);
  const names = $derived(facts.namesIn(runs));
  const usual = $derived(
    defaultSeries(
      runs.flatMap((run) => facts.of(run)?.finals ?? []),
      names,
    ),
  );
  const charts = $derived(chosen.length > 0 ? [...new Set(chosen)] : usual === undefined ? [] : [usual]);
  const show = (all: string[]) => views.change({ charts: [...new Set(all)] });

  const asBands = $derived(bands && comparedGroups !== null);
  const subjects = $derived.by(() => {
    if (!asBands || !comparedGroups)
      return runs.map((run) => ({
        label: labels.get(run.id) ?? run.name,
        colour: colours.get(run.id) ?? 0,
        runs: [run],
      }));
    const charted = new Set(runs);
    return comparedGroups
      .map(({ label, runs }, colour) => ({ label, colour, runs: runs.filter((run) => charted.has(run)) }))
      .filter(({ runs }) => runs.length > 0);
  });
  const height = $derived(Math.round(Math.min(420, Math.max(220, 0.3 * (innerHeight.current ?? 0)))));

  let isTagging = $state(false);
  const exporting = new Task<void>();
  const problem = $derived(reading.problem ?? exporting.problem);
</script>

<section class="panel stack" aria-label="Comparison">
  <div class="row">
    <h2 class="grow">
      {plural(compared.length, 'run')}{comparedGroups ? ` in ${plural(comparedGroups.length, 'group')}` : ''}
    </h2>
    {#if comparedGroups}
      <select aria-label="Draw groups as" bind:value={() => bands, (bands) => views.change({ bands })}>
        <option value={true}>Mean and range</option>
        <option value={false}>Each run</option>
      </select>
    {/if}
    <button onclick={() => (isTagging = true)}><Tag size={14} />Tag</button>
    <ExportMetrics
      ids={compared.map(({ id }) => id)}
      areOwn={compared.every(({ task }) => task)}
      {exporting}
    />
    <button onclick={() => views.change({ ticked: [] })}>Clear</button>
  </div>
  {#if charts.length > 0}
    <div class="row choices">
      <SeriesPicker
        label="Metric"
        {names}
        value={charts[0]}
        onpick={(name) => show([name, ...charts.slice(1)])}
      />
      <span class="muted">against</span>
      <select aria-label="Against" bind:value={() => axis, (axis) => views.change({ axis })}>
        {#each Object.entries(AXIS_LABELS) as [value, label] (value)}<option {value}>{label}</option>{/each}
      </select>
      <Smoothing bind:value={() => smoothing, (smoothing) => views.change({ smoothing })} />
      {#if charts.length < MAX_CHARTS}
        <SeriesPicker
          label="Add a chart"
          {names}
          chosen={charts}
          onpick={(name) => show([...charts, name])}
        />
      {/if}
    </div>
  {:else}
    <p class="muted">{isReading ? 'Reading the series…' : 'No series has been logged.'}</p>
  {/if}
  {#if problem}<Notice {problem} />{/if}
  {#if compared.length > runs.length}
    <Notice>
      The charts show the first {formatInteger(runs.length)} runs that you ticked. The export has them all.
    </Notice>
  {/if}
  <TokenNotices
    {runs}
    {labels}
    showsLoss={charts.some((name) => /^(val_)?loss($|\/)/.test(name))}
    showsTokens={axis === 'tokens'}
  />
  <div class="charts">
    {#each charts as name (name)}
      <OverlayChart
        {...{ name, subjects, facts, labels, asBands, axis, smoothing, height }}
        logX={logX.includes(name)}
        logY={logY.includes(name)}
        onscales={(scales) =>
          views.change({ logX: toggled(logX, name, scales.logX), logY: toggled(logY, name, scales.logY) })}
        onremove={charts.length > 1 ? () => show(charts.filter((other) => other !== name)) : undefined}
      />
    {/each}
  </div>
  {#if runs.length > 1}<SettingsDiff {runs} {subjects} />{/if}
</section>
{#if isTagging}<TagDialog runs={compared} onclose={() => (isTagging = false)} />{/if}

<style>
  select {
    flex: none;
    width: auto;
  }
  .charts {
    display: grid;
    grid-template-columns: repeat(auto-fit, minmax(min(100%, 460px), 1fr));
    gap: var(--space-4) var(--space-5);
  }
</style>
