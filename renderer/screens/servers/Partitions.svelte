<!-- A Slurm cluster's partitions, and the GPUs that are free in each. -->
<script lang="ts">
  import type { Partition } from '../../../core/servers/probe/status.ts';
  import { formatList, MISSING } from '../../../core/system/units.ts';

  let { partitions, chosen }: { partitions: Partition[]; chosen: string[] } = $props();
</script>

<div class="panel">
  <table aria-label="Partitions">
    <thead>
      <tr><th>Partition</th><th>Free GPUs</th><th>Types</th><th>Nodes</th><th>Free on</th></tr>
    </thead>
    <tbody>
      {#each partitions as { name, gpus_free, gpus_total, gpu_types, nodes, free_on } (name)}
        <tr>
          <td>
            {name}
            {#if chosen.includes(name)}<span class="muted small">(yours)</span>{/if}
          </td>
          <td>{gpus_free} of {gpus_total}</td>
          <td>{formatList(gpu_types, 4) || MISSING}</td>
          <td>{nodes}</td>
          <td>{formatList(free_on, 6) || MISSING}</td>
        </tr>
      {/each}
    </tbody>
  </table>
</div>

<style>
  .panel {
    padding-block: var(--space-2);
  }
</style>
