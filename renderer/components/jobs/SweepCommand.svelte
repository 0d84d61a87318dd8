<!-- How to run a sweep from the terminal. What flags cannot say needs a sweep file. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import { whereFlags } from '../../../core/launch/spec/where-flags.ts';
  import type { SweepRequest } from '../../../core/sweep/design/schema.ts';
  import { needsFile, sweepCommand, sweepFileText } from '../../../core/sweep/reproduce.ts';
  import { shellLine } from '../../../core/train/settings/command-line.ts';
  import { saveFile } from '../../lib/save-file.ts';
  import CommandLine from '../CommandLine.svelte';

  let { request }: { request: SweepRequest } = $props();
  const fromFile = $derived(
    shellLine([
      ...'anneal sweep run --file sweep.json'.split(' '),
      ...whereFlags(request.where),
      ...(request.only ? [`--${request.only}-only`] : []),
    ]),
  );
  const save = () => saveFile('sweep.json', new Blob([sweepFileText(request)], { type: 'application/json' }));
</script>

<div class="stack">
  <CommandLine command={needsFile(request) ? fromFile : sweepCommand(request)} />
  <div><button onclick={save}><Download size={14} />Save as a sweep file</button></div>
</div>
