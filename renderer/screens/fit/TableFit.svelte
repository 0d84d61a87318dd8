<!-- Which columns and rows of a table to fit, and the fit. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import { untrack } from 'svelte';
  import { lawsFigure } from '../../../core/scaling/compare.ts';
  import { scalingFigure, seriesBySize } from '../../../core/scaling/figure.ts';
  import type { GroupedFits } from '../../../core/scaling/groups.ts';
  import { shellLine } from '../../../core/train/settings/command-line.ts';
  import CommandLine from '../../components/CommandLine.svelte';
  import Field from '../../components/Field.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import ProgressBar from '../../components/ProgressBar.svelte';
  import Chart from '../../components/chart/Chart.svelte';
  import LawPanel from '../../components/scaling/LawPanel.svelte';
  import { fitting } from '../../components/scaling/fitting.svelte.ts';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { saveSvg } from '../../lib/save-file.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import ComparedLaws from './ComparedLaws.svelte';
  import Filters from './Filters.svelte';
  import { viewOf } from './view.svelte.ts';

  let { file }: { file: string } = $props();

  const COLUMNS = [
    ['params', 'Parameters'],
    ['tokens', 'Tokens'],
    ['loss', 'Loss'],
  ] as const;
  // The screen makes this component anew for each file.
  const view = untrack(() => viewOf(file));
  const columns = $derived(Object.fromEntries(Object.entries(view.chosen).filter(([, name]) => name)));
  const where = $derived(
    view.filters.filter(({ column, value }) => column && value.trim()).map((filter) => ({ ...filter })),
  );
  const by = $derived(view.by ? { column: view.by, control: view.control.trim() || undefined } : undefined);

  const survey = live(
    () => file,
    (signal) => call('scaling.survey', { file }, { signal }),
  );
  const reading = live(
    () => [columns, where, by],
    (signal) => call('scaling.read', { file, columns, where, by }, { signal }),
    150,
  );
  const table = $derived(reading.result);
  const fit = fitting(() => (table?.groups ? undefined : table?.points));
  const compared = new Task<GroupedFits>();
  $effect(() => {
    const { points = [], groups } = table ?? {};
    compared.reset();
    if (groups) void compared.run(({ signal }) => call('scaling.compare', { points, groups }, { signal }));
    return () => compared.cancel();
  });
  const fields = $derived(
    survey.result?.fields.filter((field, i, all) => field && all.indexOf(field) === i) ?? [],
  );
  const figures = $derived(
    compared.result
      ? [lawsFigure(compared.result.fits)]
      : (['tokens', 'flops'] as const).map((against) =>
          scalingFigure(seriesBySize(table?.points ?? []), fit.result?.law ?? null, against),
        ),
  );
  const command = $derived(
    shellLine([
      ...['anneal', 'fit', file],
      ...Object.entries(columns).flatMap(([key, name]) => [`--${key}-column`, name]),
      ...where.flatMap(({ column, value }) => ['--where', `${column}=${value}`]),
      ...(by ? ['--by', by.column] : []),
      ...(by?.control ? ['--control', by.control] : []),
    ]),
  );
</script>

{#if survey.result}
  <section class="panel stack" aria-label="Columns">
    <div class="columns">
      {#each COLUMNS as [key, label] (key)}
        {const guess = $derived(survey.result.columns[key])}
        <Field
          {label}
          choices={[['', guess ? `Automatic: ${guess}` : 'Choose a column'], ...fields]}
          bind:value={view.chosen[key]}
        />
      {/each}
      <Field label="Compare by" choices={[['', 'One law for all'], ...fields]} bind:value={view.by} />
      <Field
        label="Control"
        disabled={!view.by}
        placeholder={table?.groups?.[0]}
        suggestions={[...new Set(table?.groups)].slice(0, 20)}
        bind:value={view.control}
      />
    </div>
    <Filters {fields} bind:filters={view.filters} />
  </section>
{/if}
{#if reading.problem}<Notice problem={reading.problem} />{/if}
{#if table}
  <Notes notes={table.notes} />
  {#if table.groups}
    {#if compared.result}<ComparedLaws {...compared.result} />
    {:else if compared.problem}<Notice problem={compared.problem} />
    {:else}<ProgressBar label="Fitting" />{/if}
  {:else}
    {#if table.points.length > 0}
      <div class="pair">
        {#each figures as figure (figure.title)}<div class="panel">
            <Chart {...figure} height={260} />
          </div>{/each}
      </div>
    {/if}
    <LawPanel {fit} points={table.points} notes={[]} />
  {/if}
  <div class="row">
    <div class="grow"><CommandLine {command} /></div>
    <button disabled={table.points.length === 0} onclick={() => saveSvg('scaling law', figures)}>
      <Download size={14} />Export SVG
    </button>
  </div>
{/if}

<style>
  .columns {
    display: grid;
    grid-template-columns: repeat(5, minmax(0, 1fr));
    gap: var(--space-4);
  }
</style>
