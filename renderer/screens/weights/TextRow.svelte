<!-- The text on which a model is run. -->
<script lang="ts">
  import X from '@lucide/svelte/icons/x';
  import Field from '../../components/Field.svelte';
  import PickButton from '../../components/files/PickButton.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { baseName } from '../../lib/paths.ts';
  import type { Lab } from './lab.svelte.ts';

  let { lab, data, purpose }: { lab: Lab; data: string[]; purpose: string } = $props();

  const fields = live(
    () => data,
    async (signal) => (data.length > 0 ? (await call('text.overview', { data }, { signal })).fields : []),
    150,
  );
</script>

<div class="row">
  {#if data.length > 0}
    <span class="muted">Text</span>
    <strong class="truncate" title={data.join('\n')}>{data.map(baseName).join(', ')}</strong>
    <button type="button" class="quiet" aria-label="Use no text" onclick={() => lab.useText([])}>
      <X size={14} />
    </button>
    <span class="grow"></span>
  {:else}
    <span class="grow muted">Drop or choose text, {purpose}.</span>
  {/if}
  <PickButton kind="files" orFolders label="Choose text" onpick={(paths) => lab.useText(paths)} />
</div>
{#if data.length > 0}
  <div class="fields">
    <Field
      label="Max tokens"
      placeholder="Automatic"
      help="How many to score."
      problem={lab.tokenLimit.problem}
      bind:value={lab.maxTokens}
    />
    {#if fields.result?.length}
      <Field
        label="Field"
        help="The one that holds the text."
        choices={[['', 'Automatic'], ...fields.result]}
        bind:value={lab.field}
      />
    {/if}
  </div>
{/if}
