<!-- The sentences, tables and charts of one section of a sweep's results. Charts share a row where there is room. -->
<script lang="ts">
  import type { Block } from '../../../core/report/document.ts';
  import Chart from '../../components/chart/Chart.svelte';
  import ResultTable from '../../components/table/ResultTable.svelte';
  import { inWindowWords } from '../../lib/words/in-window-words.ts';

  let { blocks }: { blocks: Block[] } = $props();
  const figures = $derived(blocks.flatMap((block) => ('figure' in block ? block.figure : [])));
  const firstFigure = $derived(blocks.findIndex((block) => 'figure' in block));
</script>

{#each blocks as block, at (at)}
  {#if 'text' in block}
    <p>{inWindowWords(block.text)}</p>
  {:else if 'code' in block}
    <pre class="sunken">{block.code}</pre>
  {:else if 'table' in block}
    <ResultTable table={block.table} />
  {:else if at === firstFigure}
    <div class="charts">
      <!-- A chart keeps the scales that it began with, so one whose axis changes is made anew. -->
      {#each figures as figure, index (`${index} ${figure.title} ${figure.logX}`)}
        <Chart {...figure} height={250} />
      {/each}
    </div>
  {/if}
{/each}

<style>
  p {
    overflow-wrap: anywhere;
  }
  .charts {
    display: grid;
    grid-template-columns: repeat(auto-fit, minmax(400px, 1fr));
    gap: var(--space-4) var(--space-5);
  }
</style>
