<!-- Where a run's or a sweep's jobs are on their servers, and what delays them. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import ServerIcon from '@lucide/svelte/icons/server';
  import type { RemoteStatus } from '../../../core/jobs/store/folder.ts';
  import { isActive, describeLocation, type JobState } from '../../../core/jobs/store/job-state.ts';
  import { pullSummary } from '../../../core/launch/spec/fetched.ts';
  import { formatList } from '../../../core/system/units.ts';
  import { call } from '../../lib/api.ts';
  import { attended } from '../../lib/logins.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import Notice from '../Notice.svelte';

  /** `id` is the run's or the sweep's. */
  let { id, jobs }: { id: string; jobs: { state: JobState; remote: RemoteStatus | null }[] } = $props();
  const acting = new Task<{ summary: string; warnings: string[] } | void, unknown>();

  const all = $derived(jobs.flatMap(({ remote, state }) => (remote ? { ...remote, state } : [])));
  const active = $derived(all.filter(({ state }) => isActive(state)));
  const running = $derived(active.filter(({ phase }) => phase === 'running'));
  const places = $derived.by(() => {
    const shown = all.length === 1 ? all : running;
    return [
      ...new Set(
        shown.length > 0 ? shown.map(describeLocation) : all.map(({ server }) => server ?? 'a server'),
      ),
    ];
  });
  const lost = $derived(active.find((status) => status.lost)?.lost);
  const unsent = $derived(active.find(({ phase }) => phase === 'sending'));
  const note = $derived(
    (unsent ?? (all.length === 1 || running.length === 0 ? active.at(0) : undefined))?.note,
  );
  const session = $derived(all.length === 1 && running.at(0)?.session);

  const pull = () =>
    acting.run(async (context) => {
      const pulled = await call('launches.pull', { id, attended: true }, attended(context));
      return { summary: pullSummary(pulled), warnings: pulled.warnings };
    });
  const reconnect = () =>
    acting.run((context) => call('launches.reconnect', { id, attended: true }, attended(context)));
</script>

{#if all.length > 0}
  <div class="row where">
    <ServerIcon size={14} />
    <p class="grow" data-testid="location">
      {formatList(places, 4)}
      <span class="muted">
        {#if note}· {note}{/if}
        {#if unsent}· Keep this machine on until the job is sent{:else if session}· tmux session <code>
            {session}
          </code>{/if}
      </span>
    </p>
    <span class="muted small" role="status">{acting.result?.summary}</span>
    {#if !unsent}
      <button title="Download its files now, verified by hash" disabled={acting.busy} onclick={pull}>
        <Download size={14} />Pull
      </button>
    {/if}
  </div>
  {#each acting.result?.warnings ?? [] as warning (warning)}<Notice>{warning}</Notice>{/each}
  {#if lost}
    <Notice
      problem={{
        message: lost.message,
        hint: `${unsent ? 'The job is sent' : 'The job goes on there. This page catches up'} once the server answers.`,
      }}
    >
      <button class="again" disabled={acting.busy} onclick={reconnect}>
        {lost.code.startsWith('login-') ? 'Log in' : 'Try now'}
      </button>
    </Notice>
  {:else if acting.problem}
    <Notice problem={acting.problem} />
  {/if}
{/if}

<style>
  .where {
    min-height: 30px;
    overflow-wrap: anywhere;
  }
  .again {
    margin-top: var(--space-2);
  }
</style>
