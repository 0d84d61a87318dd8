<!-- How to run a sweep from the terminal. What flags cannot say needs a sweep file. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import type { SweepRequest } from '../../../core/sweep/design/schema.ts';
  import { needsFile, sweepCommand, sweepFileCommand, sweepFileText } from '../../../core/sweep/reproduce.ts';
  import { saveFile } from '../../lib/save-file.ts';
  import CommandLine from '../CommandLine.svelte';

  let { request }: { request: SweepRequest } = $props();
  const save = () => saveFile('sweep.json', new Blob([sweepFileText(request)], { type: 'application/json' }));
</script>

<div class="stack">
  <CommandLine command={needsFile(request) ? sweepFileCommand(request) : sweepCommand(request)} />
  <div><button onclick={save}><Download size={14} />Save as a sweep file</button></div>
</div>
