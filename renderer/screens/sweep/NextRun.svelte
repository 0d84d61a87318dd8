<!-- Proposes the run for a compute budget and starts it, and shows earlier proposals against their results. -->
<script lang="ts">
  import Play from '@lucide/svelte/icons/play';
  import Telescope from '@lucide/svelte/icons/telescope';
  import { readTypedNumber } from '../../../core/formats/typed-number.ts';
  import { formatCount, formatInterval, formatSignificant } from '../../../core/scaling/format.ts';
  import { rateText } from '../../../core/sweep/design/axes.ts';
  import { describeValues } from '../../../core/sweep/design/value-text.ts';
  import type { Proposal } from '../../../core/sweep/next/propose.ts';
  import { predictionTable, usualCompute } from '../../../core/sweep/results/predictions.ts';
  import type { SweepReport } from '../../../core/sweep/results/report.ts';
  import { formatInteger, formatLoss } from '../../../core/system/units.ts';
  import CommandLine from '../../components/CommandLine.svelte';
  import Field from '../../components/Field.svelte';
  import Figures from '../../components/Figures.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import Installing from '../../components/jobs/Installing.svelte';
  import ResultTable from '../../components/table/ResultTable.svelte';
  import { call } from '../../lib/api.ts';
  import { attended, type StartProgress } from '../../lib/logins.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';

  let { report, hasLaw }: { report: SweepReport; hasLaw: boolean } = $props();
  const proposing = new Task<Proposal>();
  const starting = new Task<unknown, StartProgress>();
  let typed = $state('');

  const usual = $derived(usualCompute(report));
  const budget = $derived(readTypedNumber(typed));
  const problem = $derived(
    budget.problem ?? ((budget.value ?? 1) > 0 ? undefined : 'Type a number above 0, such as 1e18.'),
  );
  const checked = $derived(predictionTable(report));
  const losses = $derived(report.branches.flatMap(({ valLoss }) => valLoss ?? []).join());

  // A proposal goes when what it rests on changes.
  $effect(() => {
    void [typed, losses];
    proposing.reset();
    starting.problem = undefined;
  });

  function propose(event: SubmitEvent) {
    event.preventDefault();
    void proposing.run(({ signal }) =>
      call('sweeps.next', { id: report.id, compute: budget.value }, { signal }),
    );
  }

  async function start({ request }: Proposal) {
    const started = await starting.run((context) =>
      call('sweeps.start', { ...request, attended: true }, attended(context)),
    );
    if (started) proposing.reset();
  }
</script>

{#if hasLaw || checked}
  <section class="panel stack" aria-label="Next run" aria-busy={proposing.busy}>
    <h2>Next run</h2>
    <form onsubmit={propose}>
      <Field
        label="Compute for the next run"
        help="In FLOPs, counted as 6 × parameters × tokens. Without one, four times the largest run's."
        placeholder={usual === null ? '' : formatSignificant(usual)}
        {problem}
        bind:value={typed}
      />
      <button disabled={problem !== undefined}><Telescope size={14} />Propose the next run</button>
    </form>
    {#if proposing.problem}<Notice problem={proposing.problem} />{/if}
    {#if proposing.result}
      {const proposal = $derived(proposing.result)}
      {const { run, params, tokens, loss, interval } = $derived(proposal.prediction)}
      <Figures
        columns={4}
        items={[
          { label: 'Size', value: run.setting, detail: `${formatCount(params)} parameters` },
          {
            label: `Budget, in ${proposal.unit}`,
            value: formatInteger(run.budget),
            detail: `${formatCount(tokens / params)} tokens per parameter`,
          },
          { label: 'Rate', value: rateText(run.lr), detail: describeValues(run.values).join(', ') },
          {
            label: 'Its predicted loss',
            value: formatLoss(loss),
            detail: `95 %: ${formatInterval(interval, formatLoss)}`,
          },
        ]}
      />
      <Notes notes={proposal.notes} />
      <div class="row">
        <div class="grow"><CommandLine command={proposal.command} /></div>
        <button class="primary" disabled={starting.busy} onclick={() => start(proposal)}>
          <Play size={14} />Start this run
        </button>
      </div>
    {/if}
    {#if starting.event}<Installing progress={starting.event} oncancel={() => starting.reset()} />{/if}
    {#if starting.problem}<Notice problem={starting.problem} />{/if}
    {#if checked}<ResultTable table={checked} />{/if}
    <Notes notes={report.predictions.notes} />
  </section>
{/if}

<style>
  form {
    display: grid;
    grid-template-columns: minmax(0, 1fr) minmax(0, 1fr);
    gap: var(--space-4);
    align-items: start;
    justify-items: stretch;
  }
  form button {
    justify-self: start;
    /* Level with the input, under the field's label. */
    margin-top: calc(1lh + var(--space-1));
  }
</style>
