<!-- One server on the board. -->
<script lang="ts">
  import Pencil from '@lucide/svelte/icons/pencil';
  import Trash from '@lucide/svelte/icons/trash-2';
  import { gpusOf } from '../../../core/jobs/store/job-state.ts';
  import type { Server } from '../../../core/servers/config/server.ts';
  import type { Picked } from '../../../core/servers/pick.ts';
  import { withoutMissingTool, type AdapterView } from '../../../core/servers/probe/adapters.ts';
  import { formatList } from '../../../core/system/units.ts';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import ProgressBar from '../../components/ProgressBar.svelte';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import AdapterCards from './AdapterCards.svelte';
  import GpuCard from './GpuCard.svelte';
  import Partitions from './Partitions.svelte';
  import type { Board } from './board.svelte.ts';

  interface Props {
    server: Server;
    board: Board;
    pick: Picked | null;
    /** For this machine, those that its view does not list. */
    adapters: AdapterView[];
    onedit: () => void;
    onremove: () => void;
  }
  let { server, board, pick, adapters, onedit, onremove }: Props = $props();
  const id = $props.id();
  const { name } = $derived(server);
  const probed = $derived(board.retrying.has(name) ? undefined : board.views.get(name));
  const view = $derived(probed && withoutMissingTool(probed, adapters));
  const isLogin = $derived(view?.error_code?.startsWith('login-'));
  const user = $derived(view?.user ?? server.user);
  const jobs = $derived(
    [...workspace.runs.values()].filter(
      ({ state, remote }) => state === 'running' && remote?.server === name,
    ),
  );
  const traits = $derived([
    server.local ? 'this machine' : `${user ? `${user}@` : ''}${server.host ?? name}`,
    `priority ${server.priority}`,
    !server.data_ready && "without the lab's data",
    view?.nvidia_driver && `driver ${view.nvidia_driver}`,
    view?.slurm && 'Slurm',
    view?.reachable === false && 'unreachable',
  ]);
</script>

<section class="stack" aria-labelledby={id}>
  <div class="row">
    <h2 {id} class="truncate">{name}</h2>
    <p class="grow muted small truncate">{traits.filter(Boolean).join(' · ')}</p>
    <button class="quiet" aria-label="Edit {name}" title="Edit" onclick={onedit}><Pencil size={14} /></button>
    <button class="quiet" aria-label="Remove {name}" title="Remove" onclick={onremove}>
      <Trash size={14} />
    </button>
  </div>
  {#if !view}
    <div class="panel stack">
      <p class="muted">Connecting and observing</p>
      <ProgressBar label="Connecting to {name}" />
    </div>
  {:else}
    {#if view.error}
      <Notice
        problem={{ message: view.error, hint: view.error_code === 'login-needed' ? '' : (view.hint ?? '') }}
      >
        <button class="retry" onclick={() => board.retry(name)}>{isLogin ? 'Log in' : 'Try again'}</button>
      </Notice>
    {/if}
    <Notes notes={view.notes} />
    {#if view.gpus.length > 0}
      <ul>
        {#each view.gpus as gpu, at (at)}
          <GpuCard
            {gpu}
            job={jobs.find(({ remote }) => gpusOf(remote).includes(gpu.index))}
            history={board.historyOf(name, gpu.index)}
            picked={pick?.server === name && pick.gpu === gpu.index}
          />
        {/each}
      </ul>
    {/if}
    {#if adapters.length > 0}<AdapterCards {adapters} />{/if}
    {#if view.slurm?.partitions.length}
      <Partitions partitions={view.slurm.partitions} chosen={server.slurm?.partition?.split(',') ?? []} />
    {/if}
    {#each [["Anneal's", view.sessions.ours], ['Other', view.sessions.others]] as const as [whose, sessions] (whose)}
      {#if sessions.length > 0}<p class="muted small truncate">
          {whose} tmux sessions: {formatList(sessions)}
        </p>{/if}
    {/each}
  {/if}
</section>

<style>
  section {
    gap: var(--space-2);
  }
  h2 {
    font-size: 15px;
  }
  ul {
    display: grid;
    grid-template-columns: repeat(auto-fill, minmax(208px, 1fr));
    gap: var(--space-2);
    padding: 0;
  }
  .retry {
    margin-top: var(--space-2);
  }
</style>
