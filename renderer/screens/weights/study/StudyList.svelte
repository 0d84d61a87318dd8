<!-- Studies that are kept in the workspace, each with its model and its text. -->
<script lang="ts">
  import type { ListedStudy } from '../../../../core/weights/study/catalog.ts';
  import { baseName } from '../../../lib/paths.ts';
  import { routes } from '../../../lib/router.svelte.ts';
  import { formatTime } from '../../../lib/words/time.ts';
  import { modelName } from '../model-name.ts';

  let { title, studies }: { title: string; studies: ListedStudy[] } = $props();
</script>

{#if studies.length > 0}
  <section class="panel stack">
    <h2>{title}</h2>
    <table aria-label={title}>
      <thead><tr><th>Model</th><th>Text</th><th class="time">Made</th></tr></thead>
      <tbody>
        {#each studies as { folder, model, text, hasLosses, madeAt } (folder)}
          <tr>
            <td class="truncate">
              <a href={routes.weightsOn(folder, 'report')} title={model}>{modelName(model)}</a>
            </td>
            <td class={['truncate', { muted: !text }]} title={text?.data.join('\n')}>
              {text?.data.map(baseName).join(', ') ?? (hasLosses ? 'Not recorded' : 'None')}
            </td>
            <td class="muted">{formatTime(madeAt)}</td>
          </tr>
        {/each}
      </tbody>
    </table>
  </section>
{/if}

<style>
  table {
    table-layout: fixed;
  }
  .time {
    width: 130px;
  }
</style>
