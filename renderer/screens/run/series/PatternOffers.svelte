<!-- Patterns that a job might want: an earlier job's, and those that its log suggests. -->
<script lang="ts">
  import type { PatternOffer } from '../../../../core/metrics/patterns/preview.ts';

  let { offers, onpick }: { offers: PatternOffer[]; onpick: (patterns: string[]) => void } = $props();
</script>

{#each offers as { name, patterns }, at (at)}
  {const texts = $derived(patterns.map(({ text }) => text))}
  <button type="button" class="described" onclick={() => onpick(texts)}>
    <span class="muted small">{name === undefined ? 'Suggested by the log' : `As in “${name}”`}</span>
    <code>{texts.join('\n')}</code>
  </button>
{/each}

<style>
  button {
    max-width: 100%;
    overflow-wrap: anywhere;
  }
  code {
    font-weight: 400;
  }
</style>
