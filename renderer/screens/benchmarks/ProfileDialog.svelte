<!-- Edits the workspace's profile. -->
<script lang="ts">
  import Dialog from '../../components/Dialog.svelte';
  import Field from '../../components/Field.svelte';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';

  let { onsaved, onclose }: { onsaved: () => void; onclose: () => void } = $props();

  const loading = live(
    () => null,
    (signal) => call('benchmarks.profile', {}, { signal }),
  );
  let text = $derived(loading.result ?? '');
  const saving = new Task<true>();

  async function save() {
    if (await saving.run((context) => call('benchmarks.saveProfile', { text }, context).then(() => true)))
      onsaved();
  }
</script>

<Dialog
  title="The lab's profile"
  confirm="Save and update"
  wide
  disabled={!loading.result}
  onconfirm={save}
  {onclose}
>
  <Field
    label="Profile"
    rows={20}
    help="Workloads, file-name patterns, models, GPUs and common metrics, for every table. Empty it for the default."
    bind:value={text}
  />
  {#if saving.problem}<Notice problem={saving.problem} />{/if}
</Dialog>
