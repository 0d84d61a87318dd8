<script lang="ts">
  import ChartScatter from '@lucide/svelte/icons/chart-scatter';
  import Plus from '@lucide/svelte/icons/plus';
  import { QUESTION_IDS, QUESTIONS } from '../../../core/sweep/design/questions.ts';
  import { formatLoss } from '../../../core/system/units.ts';
  import EmptyState from '../../components/EmptyState.svelte';
  import Notice from '../../components/Notice.svelte';
  import TextChooser from '../../components/files/TextChooser.svelte';
  import StateBadge from '../../components/jobs/StateBadge.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { router, routes } from '../../lib/router.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { formatTime } from '../../lib/words/time.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import ExampleButton from '../new-sweep/ExampleButton.svelte';
  import { sweepDraft } from '../new-sweep/sweep-draft.svelte.ts';

  const listing = live(
    () => workspace.sweepJobs.map(({ state }) => state),
    (signal) => call('sweeps.list', {}, { signal }),
    1000,
  );
  const sweeps = $derived(listing.result ?? []);
  const opening = new Task<void>();
</script>

<div class="screen">
  <header class="row">
    <h1 class="grow">Sweeps</h1>
    <a class="button" href={routes.fit}><ChartScatter size={15} />Fit a table</a>
    <a class={['button', { primary: sweeps.length > 0 }]} href={routes.newSweep}>
      <Plus size={15} />New sweep
    </a>
  </header>
  {#if listing.problem}<Notice problem={listing.problem} />{/if}
  {#if sweeps.length > 0}
    <div class="panel">
      <table aria-label="Sweeps">
        <thead>
          <tr>
            <th class="name">Name</th><th>State</th><th>Trunks</th><th>Branches done</th><th>
              Best loss
            </th><th>Created</th>
          </tr>
        </thead>
        <tbody>
          {#each sweeps as { id, name, state, stopping, trunks, branches, done, bestLoss, createdAt } (id)}
            <tr>
              <td class="truncate"><a href={routes.sweep(id)} title={name}>{name}</a></td>
              <td><div class="row"><StateBadge {state} {stopping} /></div></td>
              <td>{trunks}</td>
              <td>{done} of {branches}</td>
              <td>{formatLoss(bestLoss)}</td>
              <td class="muted">{formatTime(createdAt)}</td>
            </tr>
          {/each}
        </tbody>
      </table>
    </div>
    <p class="muted small">
      Drop text to sweep on it, a sweep file to open it, or a table of results to fit a law to.
    </p>
  {:else if listing.result}
    <EmptyState
      title="A finished model for every budget, from one run"
      text="Train one trunk at a constant rate, and branch a short decay off it for each budget: 114 epochs give the final losses at 20, 40, 80 and 100. Drop text, a sweep file, or a table of results."
    >
      <TextChooser examples onpick={(paths) => sweepDraft.openOn(paths)} />
      <div class="stack examples">
        <h3>Or see a question answered on generated text, in a few minutes</h3>
        <div class="row" role="group" aria-label="Examples">
          {#each QUESTION_IDS as id (id)}
            <ExampleButton {id} draft={sweepDraft} task={opening} onopen={() => router.go(routes.newSweep)}>
              {QUESTIONS[id].name}
            </ExampleButton>
          {/each}
        </div>
        {#if opening.problem}<Notice problem={opening.problem} />{/if}
      </div>
    </EmptyState>
  {/if}
</div>

<style>
  .examples {
    align-items: center;
    margin-top: var(--space-4);
  }
  .examples .row {
    display: grid;
    grid-template-columns: 1fr 1fr;
  }
  .panel {
    padding-block: var(--space-1);
  }
  table {
    table-layout: fixed;
  }
  .name {
    width: 32%;
  }
  td {
    padding-block: var(--space-2);
  }
  td a {
    color: var(--text);
    font-weight: 560;
    text-decoration: none;
  }
  td a:hover {
    text-decoration: underline;
  }
</style>
