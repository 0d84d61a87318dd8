<!-- How a sample went, and why it ended. -->
<script lang="ts">
  import type { Sample } from '../../../core/infer/sample.ts';
  import { STOP_REASONS } from '../../../core/infer/sampling-options.ts';
  import { formatInteger, plural } from '../../../core/system/units.ts';
  import { baseName } from '../../lib/paths.ts';
  import { inWindowWords } from '../../lib/words/in-window-words.ts';

  interface Props {
    checkpoint: string;
    result: (Sample & { checkpoint: string }) | undefined;
    loading: boolean;
  }
  let { checkpoint, result, loading }: Props = $props();
</script>

<span class="grow muted small figures" role="status">
  {#if result}
    {plural(result.tokens, 'token')}, {formatInteger(result.tokens_per_second)} tokens/s, seed {result.seed}{result.checkpoint ===
    checkpoint
      ? ''
      : `, from ${baseName(result.checkpoint)}`}. {inWindowWords(STOP_REASONS[result.stop_reason])}.
  {:else if loading}
    Loading the model
  {/if}
</span>
