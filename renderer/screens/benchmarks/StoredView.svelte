<!-- Shows a table in the view that it was left in, and stores each change to that view. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import type { TableRecord } from '../../../core/benchmarks/store/tables.ts';
  import type { Problem } from '../../../core/system/errors.ts';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { problemOf } from '../../lib/attempt.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import TablePage from './TablePage.svelte';
  import { TableView } from './table-view.svelte.ts';

  let { record, tab }: { record: TableRecord; tab: string } = $props();

  const opened = untrack(() => record);
  const loading = new Task<TableView>();
  void loading.run(
    async (context) => new TableView(opened, await call('benchmarks.view', { table: opened.name }, context)),
  );
  let problem = $state.raw<Problem>();
  let isChange = false;
  // Each change is sent at once, since a reload may follow it.
  $effect(() => {
    const view = loading.result?.stored;
    if (view && isChange)
      call('benchmarks.saveView', { table: opened.name, view }).then(
        () => (problem = undefined),
        (error: unknown) => (problem = problemOf(error)),
      );
    isChange = view !== undefined;
  });
</script>

{#each [loading.problem, problem] as each, index (index)}
  {#if each}<Notice problem={each} />{/if}
{/each}
{#if loading.result}<TablePage {record} {tab} view={loading.result} />{/if}
