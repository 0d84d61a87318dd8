<!-- What a recipe, a decay or a stage tells an external trainer. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import type { Kind } from '../../../core/sweep/design/changes.ts';
  import Field from '../../components/Field.svelte';
  import SourceFields from './SourceFields.svelte';
  import type { ChangeTexts, ReadChange } from './change-texts.ts';
  import { READ_FROM } from './command-texts.ts';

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
      choices={[['', 'Read as the decay’s is'], ...READ_FROM]}
      bind:value={texts.loss.how}
    />
    <SourceFields
      label="Its loss"
      series="val_loss"
      pattern="val_loss=(\S+)"
      problem={problems.loss?.hint}
      bind:source={texts.loss}
    />
    <Field
      label="Its final checkpoint"
      placeholder={'{out}/last.ckpt'}
      help="The next stage starts from it."
      bind:value={texts.finalCheckpoint}
    />
  </div>
{/if}
