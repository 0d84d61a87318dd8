<!-- All of a job's series as charts, with the notes on its logs and the hyperparameters that they hold. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import Regex from '@lucide/svelte/icons/regex';
  import { untrack } from 'svelte';
  import { groupByPrefix, nameMatcher } from '../../../../core/charts/series-names.ts';
  import { TOKEN_SERIES, type Axis } from '../../../../core/metrics/queries.ts';
  import { formatInteger, plural } from '../../../../core/system/units.ts';
  import type { RunRow } from '../../../../core/train/catalog.ts';
  import Notes from '../../../components/Notes.svelte';
  import Notice from '../../../components/Notice.svelte';
  import Smoothing from '../../../components/series/Smoothing.svelte';
  import { call } from '../../../lib/api.ts';
  import { saveCsv } from '../../../lib/save-file.ts';
  import { Task } from '../../../lib/task.svelte.ts';
  import { SeriesFeed } from './feed.svelte.ts';
  import Hyperparameters from './Hyperparameters.svelte';
  import NoSeries from './NoSeries.svelte';
  import PatternEditor from './PatternEditor.svelte';
  import SeriesChart from './SeriesChart.svelte';
  import SeriesSection from './SeriesSection.svelte';
  import { JobView } from './view.svelte.ts';

  /** `isCommand`: it runs the user's own program, whose log patterns can read. */
  let { run, isCommand = false }: { run: RunRow; isCommand?: boolean } = $props();

  const NOTES_SHOWN = 3;
  /** A section of more starts folded, unless it is the only one. */
  const MANY_SERIES = 24;
  /** No prefix has a slash. */
  const OF_TRAINER = '/trainer';

  const { id } = untrack(() => run);
  const feed = new SeriesFeed(() => run);
  const view = new JobView(id);
  const exporting = new Task<void>();
  const patterns = new Task<Awaited<ReturnType<typeof getPatterns>>>();
  const getPatterns = (signal: AbortSignal) => call('patterns.get', { id }, { signal });

  const problem = $derived(
    feed.list.problem ?? feed.drawing.problem ?? exporting.problem ?? patterns.problem,
  );
  const notes = $derived(feed.list.result?.notes ?? []);
  const all = $derived([...feed.series.values()]);
  const hasOwnSeries = $derived(all.some(({ format }) => format !== 'gpus'));
  const hasTime = $derived(all.some((info) => info.hasTime && info.format !== 'gpus'));

  // These depend on the names alone, so a new point does not sort them again.
  const names = $derived([...feed.series.keys()]);
  const matching = $derived(names.filter(nameMatcher(view.search)));
  const hasTokens = $derived(run.task !== null || names.some((name) => TOKEN_SERIES.test(name)));
  const isOfTrainer = (name: string) => untrack(() => feed.series.get(name)?.format === 'trainer');
  const sections = $derived(
    [
      ...groupByPrefix(matching.filter((name) => !isOfTrainer(name))),
      {
        prefix: OF_TRAINER,
        names: groupByPrefix(matching.filter(isOfTrainer)).flatMap((group) => group.names),
      },
    ].filter((section) => section.names.length > 0),
  );
  const axis = $derived({ step: true, seconds: hasTime, tokens: hasTokens }[view.axis] ? view.axis : 'step');
  const titleOf = (prefix: string) =>
    prefix === OF_TRAINER ? "The trainer's series, with smoothing and every point" : prefix || 'Series';

  /** A search unfolds what it finds, and what is folded during it is forgotten with it. */
  let foldedInSearch = $derived<string[]>((void view.search, []));
  function isOpen(prefix: string, count: number): boolean {
    if (view.search.trim()) return !foldedInSearch.includes(prefix);
    return (
      view.opened.get(prefix) ?? (prefix !== OF_TRAINER && (count <= MANY_SERIES || sections.length === 1))
    );
  }
  function toggle(prefix: string, opens: boolean) {
    if (!view.search.trim()) return void view.opened.set(prefix, opens);
    foldedInSearch = [...foldedInSearch.filter((other) => other !== prefix), ...(opens ? [] : [prefix])];
  }

  const exportPoints = (file: string, chosen?: string[]) =>
    exporting.run(async (context) =>
      saveCsv(file, await call('series.csv', { ids: [id], names: chosen }, context)),
    );

  // Suggestions come from the log, so they are asked for again while it grows and the user may want one.
  const [isEditing, jobState, stamp] = $derived([view.draft !== null, run.state, run.seriesStamp]);
  const isLacking = $derived(feed.list.result !== undefined && !hasOwnSeries);
  $effect(() => {
    if (!isCommand) return;
    void stamp;
    const ask = () => void patterns.run(({ signal }) => getPatterns(signal));
    untrack(ask);
    const timer =
      (isEditing || isLacking) && jobState === 'running'
        ? setInterval(() => patterns.busy || ask(), 2000)
        : undefined;
    return () => (clearInterval(timer), patterns.cancel());
  });
  const saved = $derived(patterns.result?.saved.map(({ text }) => text) ?? []);
  const edit = (texts: string[]) => (view.draft = texts.join('\n'));

  let opener = $state<HTMLElement>();
  function closeEditor() {
    view.draft = null;
    feed.refresh();
    opener?.focus();
  }
</script>

{#if problem}<Notice {problem} />{/if}
{#if names.length > 0}
  <div class="row toolbar">
    <input
      type="search"
      aria-label="Search the series"
      placeholder="Search {formatInteger(names.length)} series"
      bind:value={view.search}
    />
    <Smoothing bind:value={view.smoothing} />
    {#if hasTime || hasTokens}
      <select
        aria-label="Axis"
        value={axis}
        onchange={({ currentTarget }) => view.setAxis(currentTarget.value as Axis)}
      >
        <option value="step">By step</option>
        {#if hasTime}<option value="seconds">By seconds</option>{/if}
        {#if hasTokens}<option value="tokens">By tokens</option>{/if}
      </select>
    {/if}
    <span class="grow"></span>
    {#if isCommand}
      <button
        bind:this={opener}
        title="Read series from what the job prints"
        disabled={!patterns.result}
        aria-expanded={isEditing}
        onclick={() => (isEditing ? closeEditor() : edit(saved))}
      >
        <Regex size={14} />Patterns
      </button>
    {/if}
    <button
      title="Save every point of the series that are listed, as CSV"
      disabled={exporting.busy || matching.length === 0}
      onclick={() => exportPoints(run.name, matching.length < names.length ? matching : undefined)}
    >
      <Download size={14} />Export points
    </button>
  </div>
{/if}
{#if isCommand && view.draft !== null}
  <PatternEditor
    {run}
    bind:draft={view.draft}
    {saved}
    offers={patterns.result?.offers ?? []}
    onclose={closeEditor}
  />
{:else if isCommand && isLacking}
  <NoSeries {saved} offers={patterns.result?.offers ?? []} onedit={edit} />
{:else if isLacking && !run.task && names.length === 0}
  <p class="muted">This run's logs have no series.</p>
{/if}
<Notes notes={notes.slice(0, NOTES_SHOWN)} />
{#if notes.length > NOTES_SHOWN}
  <details>
    <summary>{plural(notes.length - NOTES_SHOWN, 'more note')}</summary>
    <div class="stack more"><Notes notes={notes.slice(NOTES_SHOWN)} /></div>
  </details>
{/if}
{#each sections as { prefix, names } (prefix)}
  <SeriesSection
    title={titleOf(prefix)}
    {names}
    enlarged={view.enlarged}
    isOpen={isOpen(prefix, names.length)}
    ontoggle={(opens) => toggle(prefix, opens)}
  >
    {#snippet chart(name)}
      {const info = $derived(feed.series.get(name))}
      {#if info}
        <SeriesChart
          {info}
          {axis}
          {feed}
          {view}
          onexport={() => exportPoints(`${run.name} ${name}`, [name])}
        />
      {/if}
    {/snippet}
  </SeriesSection>
{:else}
  {#if names.length > 0}<p class="muted" role="status">No series has such a name.</p>{/if}
{/each}
{#if feed.list.result}<Hyperparameters settings={feed.list.result.settings} />{/if}

<style>
  .toolbar {
    position: sticky;
    z-index: 2;
    top: 0;
    flex-wrap: wrap;
    margin-block: calc(-1 * var(--space-2));
    padding-block: var(--space-2);
    background: var(--page);
  }
  .toolbar input {
    flex: 1 1 140px;
    width: 0;
    max-width: 320px;
  }
  select {
    width: auto;
  }
  .more {
    margin-top: var(--space-2);
  }
</style>
