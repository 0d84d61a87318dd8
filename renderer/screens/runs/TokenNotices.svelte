<!-- Warns where the tokens of Anneal's own runs cannot be compared. -->
<script lang="ts">
  import { formatList } from '../../../core/system/units.ts';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { stampOf } from './facts.svelte.ts';
  import type { ListedRun } from './listed-run.ts';

  interface Props {
    runs: ListedRun[];
    labels: Map<string, string>;
    showsLoss: boolean;
    showsTokens: boolean;
  }
  let { runs, labels, showsLoss, showsTokens }: Props = $props();

  const own = $derived(runs.filter(({ task }) => task));
  const asked = $derived(own.map((run) => stampOf(run) + run.progress?.tokenizerHash).join());
  const fetched = live(
    () => asked,
    (signal) => call('runs.tokens', { ids: own.map(({ id }) => id) }, { signal }),
    200,
  );

  const mixedTokenizers = $derived.by(() => {
    const hashes = own.map(({ id }) => fetched.result?.get(id)?.tokenizerHash);
    if (new Set(hashes.filter(Boolean)).size > 1) return true;
    // Where a run has no hash yet, its settings may tell.
    const kinds = own.map(({ task }) => `${task?.settings.tokenizer} ${task?.settings.vocabSize}`);
    return hashes.includes(null) && new Set(kinds).size > 1;
  });
  const uncounted = $derived(own.filter(({ id }) => fetched.result?.get(id)?.startTokens === null));
</script>

{#if mixedTokenizers && showsLoss}
  <Notice>These runs have different tokenizers, so their losses per token are not comparable.</Notice>
{/if}
{#if showsTokens && uncounted.length > 0}
  <Notice>
    For {formatList(uncounted.map(({ id, name }) => labels.get(id) ?? name))}, tokens count from the run's own
    start: it is not known how many its checkpoint had trained on.
  </Notice>
{/if}
