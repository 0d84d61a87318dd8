<!-- The hyperparameters that a job's logs hold. Nothing if there are none. -->
<script lang="ts">
  import { nameMatcher } from '../../../../core/charts/series-names.ts';
  import type { Setting } from '../../../../core/metrics/readers/reader.ts';
  import CopyButton from '../../../components/CopyButton.svelte';

  let { settings }: { settings: Map<string, Setting> } = $props();

  const FEW = 12;
  let search = $state('');
  // The page says elsewhere where an imported run is from.
  const own = $derived([...settings].filter(([name]) => !/^import\.(path|folder)$/.test(name)));
  const matches = $derived(nameMatcher(search));
  const shown = $derived(own.filter(([name, value]) => matches(`${name} ${value}`)));
</script>

{#if own.length > 0}
  <section class="panel stack" aria-label="Hyperparameters">
    <div class="row">
      <h2 class="grow">Hyperparameters</h2>
      {#if own.length > FEW}<input
          type="search"
          aria-label="Search the hyperparameters"
          placeholder="Search"
          bind:value={search}
        />{/if}
      <CopyButton text={JSON.stringify(Object.fromEntries(shown), null, 2)} label="Copy them as JSON" />
    </div>
    <!-- svelte-ignore a11y_no_noninteractive_tabindex (it scrolls, so the keyboard must reach it) -->
    <dl class="small figures" tabindex="0">
      {#each shown as [name, value] (name)}
        <div>
          <dt class="muted">{name}</dt>
          <dd>{String(value)}</dd>
        </div>
      {/each}
    </dl>
    {#if shown.length === 0}<p class="muted" role="status">None has such a name or value.</p>{/if}
  </section>
{/if}

<style>
  .row input {
    width: 200px;
  }
  dl {
    display: grid;
    grid-template-columns: repeat(auto-fill, minmax(300px, 1fr));
    gap: 0 var(--space-5);
    max-height: 320px;
    overflow: auto;
    overflow-wrap: anywhere;
  }
  dl div {
    display: grid;
    grid-template-columns: 3fr 2fr;
    gap: var(--space-3);
    padding-block: 3px;
    border-top: 1px solid var(--line);
  }
</style>
