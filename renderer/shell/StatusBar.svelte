<!-- The engine that a run would get, and the jobs that are running, queued or unreachable. -->
<script lang="ts">
  import { formatDuration } from '../../core/system/units.ts';
  import { routes } from '../lib/router.svelte.ts';
  import { describeForecast } from '../lib/words/describe-engine.ts';
  import { workspace } from '../lib/workspace.svelte.ts';
  import { activity } from './activity.svelte.ts';

  const MOST_SHOWN = 2;
  const runs = $derived([...workspace.runs.values()]);
  const running = $derived(runs.filter(({ state }) => state === 'running'));
  const queued = $derived(runs.filter(({ state }) => state === 'queued'));
  const lost = $derived(runs.filter(({ state }) => state === 'unreachable'));
</script>

<footer class="row small muted figures">
  <span class="grow">
    {#if workspace.forecast}<a href={routes.engine}>{describeForecast(workspace.forecast)}</a>{/if}
  </span>
  {#if activity.alert}<a class="job alert truncate" href={activity.alert.route}>
      {activity.alert.title}
    </a>{/if}
  {#each running.slice(0, MOST_SHOWN) as { id, name, progress, activity: step, sweep } (id)}
    <a class="job truncate" href={sweep ? routes.sweep(sweep) : routes.run(id)}>
      {name}{#if progress?.secondsLeft != null}: {Math.floor(100 * progress.fraction)} %, {formatDuration(
          progress.secondsLeft,
        )} left{:else if step?.fraction != null}: {Math.floor(100 * step.fraction)} %{/if}
    </a>
  {:else}
    {#if activity.ending && workspace.runs.has(activity.ending.id)}
      <a class="job truncate" href={activity.ending.route}>{activity.ending.title}</a>
    {:else if lost.length === 0}<span>Nothing running</span>{/if}
  {/each}
  {#if running.length > MOST_SHOWN}<a href={routes.runs}>{running.length - MOST_SHOWN} more</a>{/if}
  {#if lost.length > 0}<a href={routes.run(lost[0].id)}>{lost.length} unreachable</a>{/if}
  {#if queued.length > 0}<a href={queued.every(({ sweep }) => sweep) ? routes.sweeps : routes.runs}>
      {queued.length} queued
    </a>{/if}
</footer>

<style>
  footer {
    grid-column: 1 / -1;
    gap: var(--space-4);
    height: 28px;
    padding: 0 var(--space-4);
    border-top: 1px solid var(--line);
    background: var(--panel);
  }
  a {
    color: inherit;
    text-decoration: none;
  }
  a:hover {
    text-decoration: underline;
  }
  .job {
    max-width: 50%;
    color: var(--accent);
  }
  .alert {
    color: var(--bad);
  }
</style>
