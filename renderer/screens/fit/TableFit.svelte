<!-- Which columns and rows of a table to fit, and the fit. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import { scalingFigure, seriesBySize } from '../../../core/scaling/figure.ts';
  import { shellLine } from '../../../core/train/settings/command-line.ts';
  import CommandLine from '../../components/CommandLine.svelte';
  import Field from '../../components/Field.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import Chart from '../../components/chart/Chart.svelte';
  import LawPanel from '../../components/scaling/LawPanel.svelte';
  import { fitting } from '../../components/scaling/fitting.svelte.ts';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { saveSvg } from '../../lib/save-file.ts';

  let { file }: { file: string } = $props();

  const COLUMNS = [
    ['params', 'Parameters'],
    ['tokens', 'Tokens'],
    ['loss', 'Loss'],
  ] as const;
  const chosen = $state({ params: '', tokens: '', loss: '' });
  const filter = $state({ column: '', value: '' });
  const columns = $derived(Object.fromEntries(Object.entries(chosen).filter(([, name]) => name)));
  const where = $derived(filter.column && filter.value.trim() ? [{ ...filter }] : []);

  const survey = live(
    () => file,
    (signal) => call('scaling.survey', { file }, { signal }),
  );
  const reading = live(
    () => [columns, where],
    (signal) => call('scaling.read', { file, columns, where }, { signal }),
    150,
  );
  const table = $derived(reading.result);
  const fit = fitting(() => table?.points);
  const fields = $derived(
    survey.result?.fields.filter((field, i, all) => field && all.indexOf(field) === i) ?? [],
  );
  const figures = $derived(
    (['tokens', 'flops'] as const).map((against) =>
      scalingFigure(seriesBySize(table?.points ?? []), fit.result?.law ?? null, against),
    ),
  );
  const command = $derived(
    shellLine([
      ...['anneal', 'fit', file],
      ...Object.entries(columns).flatMap(([key, name]) => [`--${key}-column`, name]),
      ...where.flatMap(({ column, value }) => ['--where', `${column}=${value}`]),
    ]),
  );
</script>

{#if survey.result}
  <section class="panel columns" aria-label="Columns">
    {#each COLUMNS as [key, label] (key)}
      {const guess = $derived(survey.result.columns[key])}
      <Field
        {label}
        choices={[['', guess ? `Automatic: ${guess}` : 'Choose a column'], ...fields]}
        bind:value={chosen[key]}
      />
    {/each}
    <Field label="Only rows where" choices={[['', 'All rows'], ...fields]} bind:value={filter.column} />
    <Field label="Has the value" disabled={!filter.column} bind:value={filter.value} />
  </section>
{/if}
{#if reading.problem}<Notice problem={reading.problem} />{/if}
{#if table}
  <Notes notes={table.notes} />
  {#if table.points.length > 0}
    <div class="pair">
      {#each figures as figure (figure.title)}<div class="panel">
          <Chart {...figure} height={260} />
        </div>{/each}
    </div>
  {/if}
  <LawPanel {fit} points={table.points} notes={[]} />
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
