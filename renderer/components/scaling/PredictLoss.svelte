<!-- The loss that a law predicts for a size and a token count that the user types. -->
<script lang="ts">
  import { readTypedNumber } from '../../../core/formats/typed-number.ts';
  import type { Fit } from '../../../core/scaling/fit.ts';
  import { formatInterval } from '../../../core/scaling/format.ts';
  import type { Point } from '../../../core/scaling/law.ts';
  import { isCount, predict } from '../../../core/scaling/predict.ts';
  import { formatLoss } from '../../../core/system/units.ts';
  import Field from '../Field.svelte';
  import Figures from '../Figures.svelte';
  import Notes from '../Notes.svelte';

  let { fit, points }: { fit: Fit; points: Point[] } = $props();
  const typed = $state({ params: '', tokens: '' });

  function read(text: string): { value?: number; problem?: string } {
    const { value } = readTypedNumber(text, { whole: true });
    if (value !== undefined && isCount(value)) return { value };
    return text.trim() ? { problem: 'Type a count from 1 to 1e30, such as 124M.' } : {};
  }
  const [params, tokens] = $derived([read(typed.params), read(typed.tokens)]);
  const answer = $derived(
    params.value && tokens.value
      ? predict(fit, points, { params: params.value, tokens: tokens.value })
      : null,
  );
</script>

<div class="pair">
  <div class="pair">
    <Field
      label="Predict for a size of"
      help="In parameters, such as 124M."
      problem={params.problem}
      bind:value={typed.params}
    />
    <Field
      label="Trained for"
      help="In tokens, such as 2.5B."
      problem={tokens.problem}
      bind:value={typed.tokens}
    />
  </div>
  <div aria-live="polite">
    {#if answer?.prediction}
      {const { loss, interval, runInterval } = $derived(answer.prediction)}
      <Figures
        columns={3}
        items={[
          { label: 'Loss by the law', value: formatLoss(loss), detail: formatInterval(interval, formatLoss) },
          {
            label: 'Loss of one run',
            value: formatInterval(runInterval, formatLoss),
            detail: 'With a run’s own noise',
            span: 2,
          },
        ]}
      />
    {/if}
  </div>
</div>
<Notes notes={answer?.notes ?? []} />
