<!-- Edits the thresholds at which a GPU counts as busy. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import { readTypedNumber } from '../../../core/formats/typed-number.ts';
  import type { Threshold } from '../../../core/servers/config/server.ts';
  import Dialog from '../../components/Dialog.svelte';
  import Field from '../../components/Field.svelte';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';

  const FIELDS = [
    ['max_memory_used_mib', 'Memory (MiB)', 'A GPU with this much in use is busy.'],
    ['max_utilization_percent', 'Utilization (%)', 'A GPU that reaches this, even once, is busy.'],
    [
      'observe_sec',
      'Observation (s)',
      'How long each probe lasts. A longer one catches work that comes in bursts.',
    ],
  ] as const;

  let { current, onclose }: { current: Threshold; onclose: () => void } = $props();
  const texts = $state(untrack(() => FIELDS.map(([key]) => String(current[key]))));
  const typed = $derived(texts.map((text) => readTypedNumber(text)));
  // A blank field is sent as text, so that the check refuses it and it does not take the default.
  const threshold = $derived(Object.fromEntries(FIELDS.map(([key], at) => [key, typed[at].value ?? ''])));
  const checking = live(
    () => threshold,
    (signal) => call('servers.checkThreshold', { threshold }, { signal }),
    100,
  );
  const problems = $derived(FIELDS.map(([key], at) => typed[at].problem ?? checking.result?.[key]));
  const saving = new Task<void>();

  async function save() {
    await saving.run((context) => call('servers.saveThreshold', { threshold }, context));
    if (!saving.problem) onclose();
  }
</script>

<Dialog title="Thresholds" confirm="Save" disabled={problems.some(Boolean)} onconfirm={save} {onclose}>
  {#each FIELDS as [key, label, help], at (key)}
    <Field {label} {help} problem={problems[at]} bind:value={texts[at]} />
  {/each}
  {#if saving.problem}<Notice problem={saving.problem} />{/if}
</Dialog>
