<!-- Fetches a model from Hugging Face by its name. -->
<script lang="ts">
  import { onDestroy } from 'svelte';
  import type { FetchedModel } from '../../../core/hub/fetch.ts';
  import type { Progress } from '../../../core/system/progress.ts';
  import { shellLine } from '../../../core/train/settings/command-line.ts';
  import CommandLine from '../../components/CommandLine.svelte';
  import Dialog from '../../components/Dialog.svelte';
  import Field from '../../components/Field.svelte';
  import Notice from '../../components/Notice.svelte';
  import Working from '../../components/Working.svelte';
  import { call } from '../../lib/api.ts';
  import { Task } from '../../lib/task.svelte.ts';

  let { onfetched, onclose }: { onfetched: (folder: string) => void; onclose: () => void } = $props();

  const EXAMPLE = 'openai-community/gpt2';
  let typed = $state('');
  const name = $derived(typed.trim() || EXAMPLE);
  const fetching = new Task<FetchedModel, Progress>();
  onDestroy(() => fetching.cancel());

  async function fetchModel() {
    const model = await fetching.run((context) => call('models.fetch', { name }, context));
    if (!model) return;
    onfetched(model.folder);
    onclose();
  }
</script>

<Dialog
  title="Fetch a model from Hugging Face"
  confirm="Fetch"
  disabled={fetching.busy}
  onconfirm={fetchModel}
  {onclose}
>
  <Field
    label="Name"
    placeholder={EXAMPLE}
    help="A GPT-2 model, by its name or its page's address. An interrupted download resumes."
    bind:value={typed}
  />
  {#if fetching.event}
    <Working {...fetching.event} />
  {:else if fetching.problem}
    <Notice problem={fetching.problem} />
  {/if}
  <CommandLine command={shellLine(['anneal', 'fetch', name])} />
</Dialog>
