<!-- The choice of a tokenizer: one that is fitted to the text, or a model's, from a path or from Hugging Face. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import { HUB_PREFIX } from '../../../core/hub/names.ts';
  import { FIELDS, tokenizerPath } from '../../../core/train/settings/settings.ts';
  import { call } from '../../lib/api.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import Field from '../Field.svelte';
  import PickButton from '../files/PickButton.svelte';
  import type { TrainingForm } from './form.svelte.ts';

  let { form }: { form: TrainingForm } = $props();

  const NAMED = 'named';
  const EXAMPLE = `${HUB_PREFIX}openai-community/gpt2`;
  const text = $derived(form.texts.tokenizer);
  const isNamed = $derived(tokenizerPath({ tokenizer: text }) !== undefined);
  const fetching = new Task<{ folder: string }>();
  $effect(() => () => fetching.cancel());

  function type(tokenizer: string) {
    fetching.reset();
    form.type('tokenizer', tokenizer);
  }

  async function fetchNamed() {
    const fetched = await fetching.run(({ signal }) =>
      call('models.fetchTokenizer', { name: text }, { signal }),
    );
    if (fetched) type(fetched.folder);
  }
</script>

<Field
  label={isNamed ? 'Kind of tokenizer' : FIELDS.tokenizer.label}
  help={FIELDS.tokenizer.help}
  choices={['char', 'bpe', [NAMED, 'a model’s']]}
  bind:value={() => (isNamed ? NAMED : text), (kind) => type(kind === NAMED ? EXAMPLE : kind)}
/>
{#if isNamed}
  <div class="named">
    <Field
      label={FIELDS.tokenizer.label}
      help="A tokenizer.json, a model’s folder, or hf:NAME."
      problem={fetching.problem && `${fetching.problem.message} ${fetching.problem.hint}`}
      bind:value={() => text, type}
    />
    <div class="row">
      {#if text.startsWith(HUB_PREFIX)}
        <button type="button" disabled={fetching.busy} onclick={fetchNamed}>
          <Download size={15} />{fetching.busy ? 'Fetching' : 'Fetch'}
        </button>
      {/if}
      <PickButton kind="files" label="Choose" near={text} onpick={([file]) => type(file)} />
    </div>
  </div>
{/if}

<style>
  .named {
    display: grid;
    grid-column: span 2;
    grid-template-columns: minmax(0, 1fr) auto;
    gap: var(--space-2);
    align-items: start;
  }
  .row {
    margin-top: 22px;
  }
</style>
