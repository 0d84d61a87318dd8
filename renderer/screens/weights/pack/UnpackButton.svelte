<!-- Asks where to restore a pack's files, and restores them. -->
<script lang="ts">
  import type { Progress } from '../../../../core/system/progress.ts';
  import Dialog from '../../../components/Dialog.svelte';
  import Field from '../../../components/Field.svelte';
  import Notice from '../../../components/Notice.svelte';
  import Working from '../../../components/Working.svelte';
  import { call } from '../../../lib/api.ts';
  import { live } from '../../../lib/live.svelte.ts';
  import { askingToReplace } from '../../../lib/replacing.svelte.ts';
  import { router, routes } from '../../../lib/router.svelte.ts';
  import { Task } from '../../../lib/task.svelte.ts';

  let { path }: { path: string } = $props();

  const places = live(
    () => path,
    (signal) => call('weights.places', { path }, { signal }),
  );
  let asking = $state(false);
  let out = $derived(places.result ? `${places.result.stem}-unpacked${places.result.ending}` : '');
  const unpacking = new Task<{ out: string }, Progress>();

  async function unpack() {
    const result = await unpacking.run((context) =>
      askingToReplace((replace) => call('weights.unpack', { path, out: out.trim(), ...replace }, context)),
    );
    if (result) router.go(routes.weightsOn(result.out));
  }
</script>

<button onclick={() => (asking = true)}>Unpack</button>
{#if asking}
  <Dialog
    title="Restore what the pack holds"
    confirm="Restore"
    wide
    disabled={unpacking.busy || !out.trim()}
    onconfirm={unpack}
    onclose={() => {
      unpacking.reset();
      asking = false;
    }}
  >
    <Field label="Save as" help="You are asked before it replaces anything." bind:value={out} />
    {#if unpacking.busy}
      <Working text="Unpacking" fraction={unpacking.event?.fraction} oncancel={() => unpacking.cancel()} />
    {:else if unpacking.problem}<Notice problem={unpacking.problem} />{/if}
  </Dialog>
{/if}
