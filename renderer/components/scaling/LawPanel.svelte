<!-- A fitted law with its intervals, the best model size for a compute budget, and its predictions. -->
<script lang="ts">
  import { readTypedNumber } from '../../../core/formats/typed-number.ts';
  import type { Fit } from '../../../core/scaling/fit.ts';
  import {
    coefficientRows,
    formatCount,
    formatSignificant,
    formatInterval,
    heldOutText,
    lawText,
  } from '../../../core/scaling/format.ts';
  import { allocate, CONFIDENCE, defaultCompute, type Point } from '../../../core/scaling/law.ts';
  import { allocationNotes } from '../../../core/scaling/predict.ts';
  import { formatInteger, formatLoss, plural } from '../../../core/system/units.ts';
  import type { Task } from '../../lib/task.svelte.ts';
  import CopyButton from '../CopyButton.svelte';
  import Field from '../Field.svelte';
  import Figures from '../Figures.svelte';
  import Notes from '../Notes.svelte';
  import Notice from '../Notice.svelte';
  import ProgressBar from '../ProgressBar.svelte';
  import PredictLoss from './PredictLoss.svelte';

  interface Props {
    fit: Partial<Pick<Task<Fit>, 'result' | 'problem' | 'busy'>>;
    points: Point[];
    notes: string[];
    title?: string;
  }
  let { fit, points, notes, title = 'Scaling law' }: Props = $props();
  const { result, problem } = $derived(fit);

  let typed = $state('');
  const usual = $derived(defaultCompute(points));
  const budget = $derived(readTypedNumber(typed));
  const flops = $derived(budget.problem ? 0 : (budget.value ?? usual));
  const best = $derived(result && flops > 0 ? allocate(result, flops) : null);
</script>

<section class="panel stack" aria-label={title} aria-busy={fit.busy}>
  <h2>{title}</h2>
  {#if problem?.code === 'too-few-points'}
    <p class="muted">{problem.message} {problem.hint}</p>
  {:else if problem}
    <Notice {problem} />
  {:else if result}
    {const text = $derived(lawText(result.law))}
    <div class="row">
      <p class="law figures" data-testid="law">
        {#each text.split(/\^(\S+)/) as piece, index (index)}{#if index % 2}<sup>
              {piece}
            </sup>{:else}{piece}{/if}{/each}
      </p>
      <CopyButton {text} label="Copy the law" />
    </div>
    <div class="pair">
      <table aria-label="Coefficients">
        <thead><tr><th>Coefficient</th><th>Value</th><th>{100 * CONFIDENCE} % interval</th></tr></thead>
        <tbody>
          {#each coefficientRows(result) as { symbol, value, interval }, index (index)}
            <tr><td>{symbol}</td><td>{value}</td><td class="muted">{interval}</td></tr>
          {/each}
        </tbody>
      </table>
      <div class="stack">
        {#if allocate(result, usual)}
          <Field
            label="Compute budget"
            help="In FLOPs, counted as 6 × parameters × tokens."
            placeholder={formatSignificant(usual)}
            problem={budget.problem ?? (flops > 0 ? undefined : 'Type a number above 0, such as 1e21.')}
            bind:value={typed}
          />
        {/if}
        {#if best}
          <Figures
            columns={3}
            items={[
              {
                label: 'Best size',
                value: formatCount(best.params),
                detail: formatInterval(best.intervals?.params, formatCount),
              },
              {
                label: 'Training tokens',
                value: formatCount(best.tokens),
                detail: formatInterval(best.intervals?.tokens, formatCount),
              },
              {
                label: 'Predicted loss',
                value: formatLoss(best.loss),
                detail: formatInterval(best.intervals?.loss, formatLoss),
              },
            ]}
          />
        {/if}
        {#if best && budget.value}<Notes notes={allocationNotes(points, best, flops)} />{/if}
        {#if result.heldOut}<p class="figures">{heldOutText(result.heldOut)}</p>{/if}
      </div>
    </div>
    <PredictLoss fit={result} {points} />
    <Notes notes={[...notes, ...result.notes]} />
    <p class="muted small figures">
      N is parameters and D is tokens. From {plural(points.length, 'point')}, by a Huber loss on log loss
      (objective
      {formatSignificant(result.objective, 6)}), with intervals from {formatInteger(result.resampled.length)} resamples.
    </p>
  {:else}
    <ProgressBar label="Fitting" />
  {/if}
</section>

<style>
  .law {
    font-size: var(--title);
    font-weight: 500;
  }
  sup {
    font-size: var(--body);
  }
  .pair {
    align-items: start;
    gap: var(--space-5);
  }
</style>
