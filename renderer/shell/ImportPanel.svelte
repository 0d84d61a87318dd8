<!-- How an import goes, and what it has brought. -->
<script lang="ts">
  import { allNotes, describeImport } from '../../core/metrics/import/result.ts';
  import { formatRoughly, plural } from '../../core/system/units.ts';
  import Notes from '../components/Notes.svelte';
  import Notice from '../components/Notice.svelte';
  import Working from '../components/Working.svelte';
  import { routes } from '../lib/router.svelte.ts';
  import { importing } from './importing.svelte.ts';

  const MOST_NOTES = 50;
  /** A result without notes needs no answer. */
  const SHOWN_MS = 8000;
  const { task } = importing;
  const notes = $derived(task.result ? allNotes(task.result) : []);

  $effect(() => {
    if (!task.result || notes.length > 0) return;
    const timer = setTimeout(() => task.reset(), SHOWN_MS);
    return () => clearTimeout(timer);
  });
</script>

{#if task.busy || task.problem || task.result}
  <aside class="panel stack" aria-label="Import">
    {#if task.busy}
      {const left = $derived(task.event?.secondsLeft)}
      <Working
        text={task.event?.text ?? 'Looking for logs'}
        detail={left == null ? '' : `${formatRoughly(left)} left`}
        fraction={task.event?.fraction}
        oncancel={() => importing.cancel()}
      />
    {:else}
      {#if task.result}
        {const { runs } = $derived(task.result)}
        <p role="status">
          Imported {describeImport(task.result)}
          {#if runs.length === 1}<a href={routes.run(runs[0].id)}>Open {runs[0].name}</a>{/if}
        </p>
        {#if notes.length > 0}
          <details open={notes.length === 1}>
            <summary>{plural(notes.length, 'note')}</summary>
            <!-- svelte-ignore a11y_no_noninteractive_tabindex -->
            <div class="stack notes" role="group" aria-label="Notes" tabindex="0">
              <Notes notes={notes.slice(0, MOST_NOTES)} />
              {#if notes.length > MOST_NOTES}<p class="muted">Each run's page has its own.</p>{/if}
            </div>
          </details>
        {/if}
      {:else}
        <Notice problem={task.problem} />
      {/if}
      <button onclick={() => task.reset()}>Dismiss</button>
    {/if}
  </aside>
{/if}

<style>
  aside {
    box-shadow: var(--shadow);
    overflow-wrap: anywhere;
  }
  .notes {
    gap: var(--space-1);
    max-height: 240px;
    margin-top: var(--space-2);
    overflow: auto;
  }
</style>
