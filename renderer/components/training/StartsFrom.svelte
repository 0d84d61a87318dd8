<!-- In place of a form's presets: the checkpoint that it starts from. -->
<script lang="ts">
  import { formatInteger } from '../../../core/system/units.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import type { TrainingForm } from './form.svelte.ts';

  let { form }: { form: TrainingForm } = $props();
  const run = $derived(workspace.runHolding(form.initFrom));
  const step = $derived(form.parent.result?.step);
</script>

<div class="row sunken">
  <p class="grow" title={form.initFrom}>
    Starts from {run && step ? `step ${formatInteger(step)} of ${run.name}` : form.initFrom}
  </p>
  {#if run && ![run.folder, run.latestCheckpoint].includes(form.initFrom)}
    <button type="button" class="quiet" onclick={() => form.startFrom(run.folder)}>Use the latest</button>
  {/if}
  <button type="button" class="quiet" onclick={() => form.startFrom('')}>Start from scratch</button>
</div>

<style>
  p {
    overflow-wrap: anywhere;
  }
</style>
