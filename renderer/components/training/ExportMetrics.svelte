<!-- Saves every step of some runs as CSV. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import { call } from '../../lib/api.ts';
  import { saveCsv } from '../../lib/save-file.ts';
  import type { Task } from '../../lib/task.svelte.ts';

  /** The screen shows the problem of `exporting`. */
  let { ids, exporting }: { ids: string[]; exporting: Task<void> } = $props();
  const save = () =>
    exporting.run(async (context) => saveCsv('metrics', await call('runs.metricsCsv', { ids }, context)));
</script>

<button title="Save every step, with nothing averaged" disabled={exporting.busy} onclick={save}>
  <Download size={14} />Export metrics
</button>
