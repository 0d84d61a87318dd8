<!-- Rows of a stored table, fetched as they come into view. -->
<script lang="ts">
  import type { Cell, RowsQuery } from '../../../core/benchmarks/query/requests.ts';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { storedInWindowWords } from '../../lib/words/in-window-words.ts';
  import Grid from './Grid.svelte';
  import SourceDialog from './SourceDialog.svelte';

  let {
    label,
    query,
    onsort,
    total = $bindable(),
  }: {
    label: string;
    query: RowsQuery;
    onsort: (sort: RowsQuery['sort']) => void;
    total?: number;
  } = $props();

  /** A page reaches this far beyond the view, and starts at a multiple of it. */
  const MARGIN = 32;
  let first = $state(0);
  let count = $state(0);
  let opened = $state<string>();
  const asked = $derived(JSON.stringify(query));
  const filters = $derived(JSON.stringify([query.filters, query.kind]));
  const paging = live(
    () => [asked, first, count],
    async (signal) => {
      if (count === 0) return undefined;
      const { sort } = query;
      const page = await call('benchmarks.page', { ...query, first, count }, { signal });
      // The list of files holds Anneal's own problems and notes.
      const word = (cell: Cell) => (typeof cell === 'string' ? storedInWindowWords(cell) : cell);
      const rows = query.from === 'files' ? page.rows.map((row) => row.map(word)) : page.rows;
      return { ...page, rows, sort };
    },
    0,
  );
  $effect(() => void (total = paging.result?.total));

  function onview(top: number, visible: number) {
    first = MARGIN * Math.max(0, Math.floor(top / MARGIN) - 1);
    count = Math.min(1000, visible + 3 * MARGIN);
  }
</script>

{#if paging.problem}<Notice problem={paging.problem} />{/if}
{#key filters}
  <Grid
    {label}
    columns={[]}
    rows={[]}
    {...paging.result}
    {onview}
    {onsort}
    onopen={(index) => (opened = paging.result?.sources[index])}
  />
{/key}
{#if opened}<SourceDialog table={query.table} label={opened} onclose={() => (opened = undefined)} />{/if}
