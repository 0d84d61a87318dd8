<!-- How to run a sweep from the terminal. Another trainer takes a file. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import { sweepCommand, sweepFileText } from '../../core/sweep/command-line.ts';
  import type { SweepRequest } from '../../core/sweep/request.ts';
  import { saveFile } from '../lib/save-file.ts';
  import CommandLine from './CommandLine.svelte';

  let { request }: { request: SweepRequest } = $props();
  const fromFile = $derived(
    `anneal sweep run --file sweep.json${request.only ? ` --${request.only}-only` : ''}`,
  );
  const save = () => saveFile('sweep.json', new Blob([sweepFileText(request)], { type: 'application/json' }));
</script>

<div class="stack">
  <CommandLine command={request.trainer ? fromFile : sweepCommand(request)} />
  <div><button onclick={save}><Download size={14} />Save as a sweep file</button></div>
</div>
