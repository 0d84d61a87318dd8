<!-- A list of settings and series to tick, in sections, with a search. -->
<script lang="ts">
  import { formatInteger } from '../../../core/system/units.ts';
  import { metricKey, settingKey, STATISTICS } from './columns.ts';
  import { searchSections, type Section } from './choices.ts';

  interface Props {
    offered: Section[];
    /** Keys of columns. */
    chosen: string[];
    isFull?: boolean;
    onchoose: (key: string, isChosen: boolean) => void;
  }
  let { offered, chosen, isFull = false, onchoose }: Props = $props();

  const MOST_CHOICES = 300;
  let query = $state('');
  const { sections, more } = $derived(searchSections(offered, query, MOST_CHOICES));
</script>

{#snippet box(key: string, label: string)}
  <input
    type="checkbox"
    aria-label={label}
    checked={chosen.includes(key)}
    disabled={isFull && !chosen.includes(key)}
    onchange={({ currentTarget }) => onchoose(key, currentTarget.checked)}
  />
{/snippet}

<div class="stack">
  <input type="search" aria-label="Search" placeholder="Search" bind:value={query} />
  <div class="list">
    {#each sections as { title, kind, choices } (title)}
      <div role="group" aria-label={title}>
        <h3 class="muted small truncate">{title}</h3>
        {#each choices as { name, label, detail } (name)}
          {#if kind === 'series'}
            <div class="row choice">
              <span class="grow truncate" title={name}>{name}</span>
              {#each Object.entries(STATISTICS) as [statistic, word] (statistic)}
                <label class="row muted small statistic">
                  {@render box(metricKey(statistic, name), `${name} (${word})`)}{word}
                </label>
              {/each}
            </div>
          {:else}
            <label class="row choice" title={name}>
              {@render box(kind === 'setting' ? settingKey(name) : name, label)}
              <span class="truncate name">{label}</span>
              {#if detail}<span class="muted small detail">{detail}</span>{/if}
            </label>
          {/if}
        {/each}
      </div>
    {:else}
      <p class="muted">Nothing has such a name.</p>
    {/each}
    {#if more > 0}<p class="muted small">Search to find {formatInteger(more)} more.</p>{/if}
  </div>
</div>

<style>
  .list {
    display: flex;
    flex-direction: column;
    gap: var(--space-3);
    height: 48vh;
    padding: 0 3px;
    overflow: auto;
  }
  .choice {
    min-height: 26px;
  }
  input[type='checkbox'] {
    flex: none;
    margin: 0;
  }
  .statistic {
    flex: none;
    gap: var(--space-1);
  }
  .name {
    flex: none;
    max-width: 70%;
  }
  .detail {
    flex: 1;
    overflow: hidden;
    text-align: right;
    text-overflow: ellipsis;
    white-space: nowrap;
  }
</style>
