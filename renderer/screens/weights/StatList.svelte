<!-- Small named numbers, in columns. -->
<script lang="ts">
  let { stats }: { stats: Record<string, string> } = $props();
</script>

<dl class="small figures">
  {#each Object.entries(stats) as [name, value] (name)}
    <div class="row">
      <dt class="grow muted truncate">{name}</dt>
      <dd data-testid={name}>{value}</dd>
    </div>
  {/each}
</dl>

<style>
  dl {
    display: grid;
    grid-template-columns: repeat(auto-fill, minmax(130px, 1fr));
    align-content: start;
    gap: 2px var(--space-4);
  }
  dd {
    white-space: nowrap;
  }
</style>
