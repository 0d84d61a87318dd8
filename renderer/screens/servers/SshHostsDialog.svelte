<!-- Adds servers from the hosts in the user's ssh configuration. -->
<script lang="ts">
  import { sameName } from '../../../core/servers/config/names.ts';
  import type { Server } from '../../../core/servers/config/server.ts';
  import { plural } from '../../../core/system/units.ts';
  import Dialog from '../../components/Dialog.svelte';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';

  let { servers, onclose }: { servers: Server[]; onclose: () => void } = $props();
  let chosen = $state<string[]>([]);
  const hosts = live(
    () => {},
    (signal) => call('servers.sshHosts', {}, { signal }),
  );
  const saving = new Task<void>();
  const problem = $derived(hosts.problem ?? saving.problem);

  const isAdded = (alias: string) =>
    servers.some(({ name, host }) => sameName(name, alias) || host === alias);

  async function add() {
    await saving.run(async (context) => {
      for (; chosen.length > 0; chosen = chosen.slice(1))
        await call('servers.save', { server: { name: chosen[0] } }, context);
    });
    if (!saving.problem) onclose();
  }
</script>

<Dialog
  title="Add from your ssh configuration"
  confirm={chosen.length ? `Add ${plural(chosen.length, 'server')}` : 'Add'}
  disabled={chosen.length === 0 || saving.busy}
  onconfirm={add}
  {onclose}
>
  {#if hosts.result?.length}
    <p class="muted">Users, keys and jump hosts go on coming from the configuration.</p>
    <div class="hosts">
      {#each hosts.result as { alias, address } (alias)}
        <label class="row">
          <input type="checkbox" value={alias} disabled={isAdded(alias)} bind:group={chosen} />
          <span class="truncate">{alias}</span>
          <span class="grow muted small truncate address">{isAdded(alias) ? 'added' : address}</span>
        </label>
      {/each}
    </div>
  {:else if hosts.result}
    <p>Your <code>~/.ssh/config</code> names no host. Add a server by its address instead.</p>
  {/if}
  {#if problem}<Notice {problem} />{/if}
</Dialog>

<style>
  .hosts {
    max-height: 320px;
    overflow: auto;
  }
  label {
    min-height: var(--control-height);
  }
  .address {
    text-align: right;
  }
</style>
