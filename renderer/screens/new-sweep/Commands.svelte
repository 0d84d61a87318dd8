<!-- The form as a terminal command or a sweep file, and what an external trainer would be run with. -->
<script lang="ts">
  import type { SweepRequest } from '../../../core/sweep/design/schema.ts';
  import type { DryRun } from '../../../core/sweep/start.ts';
  import { plural } from '../../../core/system/units.ts';
  import { shellLine } from '../../../core/train/settings/command-line.ts';
  import SweepCommand from '../../components/jobs/SweepCommand.svelte';

  let { request, jobs }: { request: SweepRequest; jobs: DryRun['jobs'] } = $props();
</script>

{#if request.trainer && jobs.length > 0}
  <details>
    <summary>Dry run: {plural(jobs.length, 'command')}</summary>
    <!-- svelte-ignore a11y_no_noninteractive_tabindex (it scrolls, so the keyboard must reach it) -->
    <pre class="sunken" tabindex="0" data-testid="dry-run">{jobs
        .map(({ command }) => shellLine(command))
        .join('\n\n')}</pre>
  </details>
{/if}
<details>
  <summary>Show the command</summary>
  <SweepCommand {request} />
</details>

<style>
  pre {
    max-height: 240px;
    overflow: auto;
  }
</style>
