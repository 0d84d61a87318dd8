<!-- Ticks columns, in a list that can be searched. -->
<script lang="ts">
  import { plural } from '../../../core/system/units.ts';
  import Dialog from '../../components/Dialog.svelte';

  interface Props {
    title: string;
    names: string[];
    /** Those with a value in the rows that the filters leave. */
    filled: string[];
    ticked: string[];
    ontick: (names: string[], isTicked: boolean) => void;
    onclose: () => void;
  }
  let { title, names, filled, ticked, ontick, onclose }: Props = $props();

  let search = $state('');
  let withEmpty = $state(false);
  const offered = $derived(
    (withEmpty ? names : filled).filter((name) => name.toLowerCase().includes(search.toLowerCase())),
  );
</script>

<Dialog {title} wide {onclose}>
  <div class="row">
    <input type="search" aria-label="Search the columns" placeholder="Search" bind:value={search} />
    <button type="button" onclick={() => ontick(offered, true)}>All</button>
    <button type="button" onclick={() => ontick(offered, false)}>None</button>
  </div>
  <div class="list">
    {#each offered as name (name)}
      <label class="row" title={name}>
        <input
          type="checkbox"
          bind:checked={() => ticked.includes(name), (isTicked) => ontick([name], isTicked)}
        /><span class="truncate">{name}</span>
      </label>
    {/each}
  </div>
  {#if filled.length < names.length}
    <label class="row muted">
      <input type="checkbox" bind:checked={withEmpty} />Also list the {plural(
        names.length - filled.length,
        'empty column',
      )}
    </label>
  {/if}
</Dialog>

<style>
  .list {
    display: grid;
    grid-template-columns: 1fr 1fr;
    align-content: start;
    gap: 5px;
    height: 46vh;
    overflow: auto;
  }
</style>
