<!-- This machine's WebGPU adapters, of which only the name and the driver are known. -->
<script lang="ts">
  import type { AdapterView } from '../../../core/servers/probe/adapters.ts';

  let { adapters }: { adapters: AdapterView[] } = $props();
</script>

<ul aria-label="WebGPU adapters">
  {#each adapters as { name, detail, reason }, at (at)}
    <li class="panel stack">
      <div>
        <h3>{name}</h3>
        <p class="muted small">WebGPU · {detail}</p>
      </div>
      <p class="small">{reason}</p>
    </li>
  {/each}
</ul>

<style>
  ul {
    display: grid;
    grid-template-columns: repeat(auto-fill, minmax(320px, 1fr));
    gap: var(--space-2);
    padding: 0;
  }
  li {
    gap: var(--space-2);
    padding: var(--space-3);
    overflow-wrap: anywhere;
  }
</style>
