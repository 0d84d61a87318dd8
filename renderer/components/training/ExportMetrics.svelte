<!-- Saves every step of some runs as CSV. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import { call } from '../../lib/api.ts';
  import { saveCsv } from '../../lib/save-file.ts';
  import type { Task } from '../../lib/task.svelte.ts';

  interface Props {
    ids: string[];
    /** The screen shows its problem. */
    exporting: Task<void>;
    /** Runs of Anneal's own trainer have a form of their own, with their tokens. */
    areOwn?: boolean;
  }
  let { ids, exporting, areOwn = true }: Props = $props();
  const save = () =>
    exporting.run(async (context) =>
      saveCsv('metrics', await call(areOwn ? 'runs.metricsCsv' : 'series.csv', { ids }, context)),
    );
</script>

<button title="Save every step, with nothing averaged" disabled={exporting.busy} onclick={save}>
  <Download size={14} />Export metrics
</button>
