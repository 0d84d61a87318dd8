<!-- Says how a command gets curves, while it has none. -->
<script lang="ts">
  import type { PatternOffer } from '../../../../core/metrics/patterns/preview.ts';
  import CopyButton from '../../../components/CopyButton.svelte';
  import PatternOffers from './PatternOffers.svelte';

  interface Props {
    saved: string[];
    offers: PatternOffer[];
    onedit: (patterns: string[]) => void;
  }
  let { saved, offers, onedit }: Props = $props();

  const PYTHON = `import json, os
metrics = open(os.environ.get("ANNEAL_METRICS", os.devnull), "a", buffering=1)
print(json.dumps({"step": step, "train/loss": loss.item()}), file=metrics)`;
</script>

<section class="panel stack" aria-label="No curves yet">
  <h2>No curves yet</h2>
  <p>
    TensorBoard's event files, Lightning's <code>metrics.csv</code> and transformers'
    <code>trainer_state.json</code> in the job's output folder (a launch's <code>$ANNEAL_OUT</code>) are
    followed as they grow. Any other script needs three lines:
  </p>
  <div class="row sunken code">
    <pre class="grow">{PYTHON}</pre>
    <CopyButton text={PYTHON} label="Copy the Python" />
  </div>
  <div class="row">
    <p class="grow">
      {saved.length > 0
        ? "The job's patterns match no line of its log so far."
        : 'If it only prints its numbers, a pattern reads them from the log.'}
    </p>
    <button onclick={() => onedit(saved)}>
      {saved.length > 0 ? 'Edit the patterns' : 'Write a pattern'}
    </button>
  </div>
  {#if saved.length === 0}<PatternOffers offers={offers.slice(0, 1)} onpick={onedit} />{/if}
</section>

<style>
  section {
    gap: var(--space-2);
  }
  .code {
    align-items: start;
    padding-right: var(--space-1);
  }
</style>
