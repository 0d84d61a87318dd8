<!-- What a recipe, a decay or a stage tells an external trainer. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import type { Kind } from '../../../core/sweep/design/changes.ts';
  import Field from '../../components/Field.svelte';
  import type { ChangeTexts, ReadChange } from './change-texts.ts';

  interface Props {
    kind: Kind;
    texts: ChangeTexts;
    problems: ReadChange['problems'];
  }
  let { kind, texts = $bindable(), problems }: Props = $props();
  const isOpen = untrack(() => texts.command !== '');
</script>

{#snippet command(placeholder: string, help: string)}
  <Field
    label="Its command"
    rows={2}
    {placeholder}
    {help}
    problem={problems.command?.hint}
    bind:value={texts.command}
  />
{/snippet}

{#if kind === 'stage'}
  {@render command(
    'python tune.py --from {checkpoint} --steps {steps} --out {out}',
    '{checkpoint} is the final checkpoint of what came before it.',
  )}
{/if}
<Field
  label="Its variables"
  rows={Math.max(1, texts.variables.split('\n').length)}
  placeholder="name=value"
  help="A line each, in place of the trainer’s."
  problem={problems.variables?.hint}
  bind:value={texts.variables}
/>
{#if kind === 'decay'}
  <details open={isOpen}>
    <summary class="small">A command of its own</summary>
    {@render command('', 'In place of the decay command.')}
  </details>
{:else if kind === 'stage'}
  <div class="fields">
    <Field
      label="Its loss"
      choices={[
        ['', 'Read as the decay’s is'],
        ['pattern', 'A pattern in the log'],
        ['csv', 'A column of a CSV'],
      ]}
      bind:value={texts.loss.how}
    />
    {#if texts.loss.how}
      <Field
        label="Its loss: {texts.loss.how === 'csv' ? 'file' : 'pattern'}"
        placeholder={texts.loss.how === 'csv' ? '{out}/metrics.csv' : 'val_loss=(\\S+)'}
        problem={texts.loss.text.trim() ? undefined : problems.loss?.hint}
        bind:value={texts.loss.text}
      />
    {/if}
    {#if texts.loss.how === 'csv'}
      <Field
        label="Its loss: column"
        problem={texts.loss.column.trim() ? undefined : problems.loss?.hint}
        bind:value={texts.loss.column}
      />
    {/if}
    <Field
      label="Its final checkpoint"
      placeholder={'{out}/last.ckpt'}
      help="The next stage starts from it."
      bind:value={texts.finalCheckpoint}
    />
  </div>
{/if}
