<!-- Runs the user's own SELECT on a table. -->
<script lang="ts">
  import type { Rows } from '../../../core/benchmarks/query/requests.ts';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import ExportButton from './ExportButton.svelte';
  import LocalGrid from './LocalGrid.svelte';
  import type { TableView } from './table-view.svelte.ts';

  let { view }: { view: TableView } = $props();

  const asking = new Task<{ what: { table: string; sql: string }; answer: Rows & { isCut: boolean } }>();
  $effect(() => () => asking.cancel());

  function run() {
    const what = { table: view.table, sql: view.sql };
    void asking.run(async (context) => ({ what, answer: await call('benchmarks.sql', what, context) }));
  }
</script>

<textarea
  aria-label="SQL"
  rows="5"
  spellcheck="false"
  bind:value={view.sql}
  onkeydown={(event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && run()}></textarea>
<div class="row">
  {#if asking.busy}<button onclick={() => asking.cancel()}>Cancel</button>{:else}<button
      class="primary"
      title="Ctrl+Enter"
      onclick={run}
    >
      Run
    </button>{/if}
  <p class="grow muted">
    One SELECT on <code>results</code> or <code>files</code>, in DuckDB's dialect. It can only read.
  </p>
  {#if asking.result}<ExportButton what={asking.result.what} />{/if}
</div>
{#if asking.problem}<Notice problem={asking.problem} />{:else if asking.result}<LocalGrid
    label="Result"
    {...asking.result.answer}
  />{/if}

<style>
  textarea {
    flex: none;
    font: var(--body) / 1.5 var(--mono);
    resize: vertical;
  }
</style>
