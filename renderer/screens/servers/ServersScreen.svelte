<!-- `anneal gpus` as a live board, and the editor of the workspace's servers file. -->
<script lang="ts">
  import FileKey from '@lucide/svelte/icons/file-key';
  import Monitor from '@lucide/svelte/icons/monitor';
  import Play from '@lucide/svelte/icons/play';
  import Plus from '@lucide/svelte/icons/plus';
  import Sliders from '@lucide/svelte/icons/sliders-horizontal';
  import type { ServerEntry } from '../../../core/servers/config/servers-file.ts';
  import { selectGpu } from '../../../core/servers/pick.ts';
  import { unlistedAdapters } from '../../../core/servers/probe/adapters.ts';
  import { plural } from '../../../core/system/units.ts';
  import Dialog from '../../components/Dialog.svelte';
  import EmptyState from '../../components/EmptyState.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import { AUTO, type WhereForm } from '../../components/remote/where.svelte.ts';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { router, routes } from '../../lib/router.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { launchDraft } from '../launch/launch-draft.svelte.ts';
  import { draft } from '../new-run/draft.svelte.ts';
  import { sweepDraft } from '../new-sweep/sweep-draft.svelte.ts';
  import AdapterCards from './AdapterCards.svelte';
  import ServerDialog from './ServerDialog.svelte';
  import ServerSection from './ServerSection.svelte';
  import SshHostsDialog from './SshHostsDialog.svelte';
  import ThresholdDialog from './ThresholdDialog.svelte';
  import { Board } from './board.svelte.ts';

  const board = new Board();
  const acting = new Task<void>();
  let visibility = $state(document.visibilityState);
  let noData = $state(false);
  let dialog = $state<'hosts' | 'threshold'>();
  let editing = $state.raw<{ written: ServerEntry; replaces?: string }>();
  let removing = $state<string>();

  const servers = $derived(board.file?.servers ?? []);
  const { pick, reason } = $derived(selectGpu(board.answered, { noData }));
  const gpus = $derived(board.answered.flatMap((view) => view.gpus));
  const awaited = $derived(servers.length - board.answered.length);
  const found = live(
    () => visibility,
    (signal) => call('engines.adapters', {}, { signal }),
  );
  const local = $derived(servers.filter((server) => server.local));
  const adapters = $derived(
    unlistedAdapters(
      found.result ?? [],
      local.flatMap(({ name }) => board.views.get(name) ?? []),
    ),
  );
  const problem = $derived(board.problem ?? acting.problem);
  // A hidden window probes no server, unless a login is under way: the user may be fetching a code.
  const isWatched = $derived(visibility !== 'hidden' || awaited > 0);

  $effect(() => (isWatched ? board.watch() : undefined));

  function open({ where }: { where: WhereForm }, route: string) {
    where.choosePlace(AUTO);
    where.noData = noData;
    router.go(route);
  }

  function remove(name: string) {
    removing = undefined;
    void acting.run(() => call('servers.remove', { name }));
  }
</script>

<svelte:document bind:visibilityState={visibility} />

{#snippet adders()}
  <button onclick={() => (dialog = 'hosts')}><FileKey size={14} />From ssh configuration</button>
  <button class="primary" onclick={() => (editing = { written: {} })}><Plus size={15} />Add a server</button>
{/snippet}

{#snippet thisMachine()}
  {#if board.file && local.length === 0 && adapters.length > 0}
    <section class="stack" aria-labelledby="this-machine">
      <h2 id="this-machine">This machine</h2>
      <AdapterCards {adapters} />
    </section>
  {/if}
{/snippet}

<div class="screen">
  <header class="row">
    <h1 class="grow">Servers</h1>
    {#if servers.length > 0}
      <button onclick={() => (dialog = 'threshold')}><Sliders size={14} />Thresholds</button>
      {@render adders()}
    {/if}
  </header>
  {#if problem}<Notice {problem} />{/if}
  <Notes notes={board.file?.notes ?? []} />
  {#if servers.length === 0}{@render thisMachine()}{/if}
  {#if servers.length > 0}
    <div class="panel row summary">
      <div class="grow">
        <p data-testid="pick">
          {#if pick}
            Best pick: <strong>GPU {pick.gpu} of {pick.server}</strong>, which is {pick.state}.
          {:else if awaited > 0 && gpus.length === 0}
            Looking for a free GPU.
          {:else if servers.length === local.length && gpus.length === 0 && adapters.some(({ software }) => !software)}
            Only this machine is listed. WebGPU does not tell who uses its GPU.
          {:else}
            {reason}
          {/if}
        </p>
        <p class="muted small figures">
          {#if gpus.length > 0}
            {gpus.filter(({ state }) => state === 'unused').length} unused and
            {gpus.filter(({ state }) => state === 'shared').length} shared, of {plural(gpus.length, 'GPU')}.
          {/if}
          {#if awaited > 0}Waiting for {plural(awaited, 'server')}.{/if}
          In a terminal: <code>anneal gpus</code>
        </p>
      </div>
      {#if noData || servers.some(({ data_ready }) => !data_ready)}
        <label class="row">
          <input type="checkbox" bind:checked={noData} />For a job without the lab's data
        </label>
      {/if}
      <div class="row">
        <button onclick={() => open(draft, routes.newRun)}>Train</button>
        <button onclick={() => open(sweepDraft, routes.newSweep)}>Sweep</button>
        <button onclick={() => open(launchDraft, routes.launch)}><Play size={14} />Launch a command</button>
      </div>
    </div>
    {#each servers as server, at (server.name)}
      <ServerSection
        {server}
        {board}
        {pick}
        adapters={server === local[0] ? adapters : []}
        onedit={() => (editing = { written: board.file?.written[at] ?? {}, replaces: server.name })}
        onremove={() => (removing = server.name)}
      />
    {/each}
    {@render thisMachine()}
  {:else if board.file}
    <EmptyState
      title="See every GPU in your lab"
      text="Add the servers that you reach with ssh. Anneal shows who is on each GPU and which one is free. That installs nothing there."
    >
      <div class="row">
        <button
          onclick={() => acting.run(() => call('servers.save', { server: { name: 'local', local: true } }))}
        >
          <Monitor size={14} />This machine
        </button>
        {@render adders()}
      </div>
    </EmptyState>
  {/if}
</div>

{#if editing}
  <ServerDialog {...editing} onclose={() => (editing = undefined)} />
{:else if removing !== undefined}
  {const name = $derived(removing)}
  <Dialog
    title="Remove “{name}”?"
    confirm="Remove"
    onconfirm={() => remove(name)}
    onclose={() => (removing = undefined)}
  >
    <p>Its settings are removed from the servers file. Nothing on the server changes.</p>
  </Dialog>
{:else if dialog === 'hosts'}
  <SshHostsDialog {servers} onclose={() => (dialog = undefined)} />
{:else if dialog === 'threshold' && board.file}
  <ThresholdDialog current={board.file.threshold} onclose={() => (dialog = undefined)} />
{/if}

<style>
  .summary {
    gap: var(--space-4);
    padding-block: var(--space-3);
    overflow-wrap: anywhere;
  }
  section {
    gap: var(--space-2);
  }
  h2 {
    font-size: 15px;
  }
  strong {
    font-weight: 620;
  }
</style>
