<!-- The folders and files of a job, each after its label. -->
<script lang="ts">
  const { paths }: { paths: readonly (readonly string[])[] } = $props();
</script>

<dl class="small">
  {#each paths as [label, path] (label)}
    <dt class="muted">{label}</dt>
    <dd>{path}</dd>
  {/each}
</dl>

<style>
  dl {
    display: grid;
    grid-template-columns: auto 1fr;
    gap: var(--space-1) var(--space-4);
    margin: 0;
    overflow-wrap: anywhere;
  }
  dd {
    margin: 0;
  }
</style>
