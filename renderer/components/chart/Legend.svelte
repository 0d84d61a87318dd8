<!-- A chart's lines by name. Pointing at one highlights it, a click hides it, and a click with Shift shows it alone. -->
<script lang="ts">
  import type { SvelteSet } from 'svelte/reactivity';
  import {
    entryKey,
    legendLines,
    paletteColour,
    type Line,
    type Palette,
  } from '../../../core/charts/figure.ts';

  interface Props {
    lines: Line[];
    palette: Palette;
    /** Keys of entries. */
    hidden: SvelteSet<string>;
    onpoint: (key: string | undefined) => void;
  }
  let { lines, palette, hidden, onpoint }: Props = $props();
  const entries = $derived(new Map(legendLines(lines).map((line) => [entryKey(line), line])));

  function toggle(key: string, isAlone: boolean) {
    const others = [...entries.keys()].filter((other) => other !== key);
    if (!isAlone) return void (hidden.delete(key) || hidden.add(key));
    const wasAlone = !hidden.has(key) && others.every((other) => hidden.has(other));
    hidden.clear();
    if (!wasAlone) for (const other of others) hidden.add(other);
  }
</script>

<div class="legend" data-testid="legend">
  {#each entries as [key, { label, colour }] (key)}
    <button
      type="button"
      class="quiet"
      role="switch"
      aria-checked={!hidden.has(key)}
      title="{label}: click to hide or show it, and with Shift to show it alone"
      onclick={({ shiftKey }) => toggle(key, shiftKey)}
      onpointerenter={() => onpoint(key)}
      onpointerleave={() => onpoint(undefined)}
      onfocus={() => onpoint(key)}
      onblur={() => onpoint(undefined)}
    >
      <i style:background={paletteColour(colour, palette)}></i><span class="truncate">{label}</span>
    </button>
  {/each}
</div>

<style>
  .legend {
    display: flex;
    flex-wrap: wrap;
    justify-content: center;
    max-height: 84px;
    overflow-y: auto;
  }
  button.quiet {
    max-width: min(100%, 250px);
    color: var(--text);
    font-weight: 400;
    outline-offset: -2px;
  }
  button[aria-checked='false'] {
    color: var(--muted);
    text-decoration: line-through;
  }
  i {
    flex: none;
    width: 10px;
    height: 3px;
    border-radius: 2px;
  }
</style>
