<!-- Fetches a model or a data set from Hugging Face by its name. -->
<script lang="ts">
  import { onDestroy } from 'svelte';
  import { DEFAULT_MAX_SIZE, readSizeLimit } from '../../core/hub/size-limit.ts';
  import type { Progress } from '../../core/system/progress.ts';
  import { formatBytes } from '../../core/system/units.ts';
  import { shellLine } from '../../core/train/settings/command-line.ts';
  import { call } from '../lib/api.ts';
  import { Task } from '../lib/task.svelte.ts';
  import CommandLine from './CommandLine.svelte';
  import Dialog from './Dialog.svelte';
  import Field from './Field.svelte';
  import Notice from './Notice.svelte';
  import Working from './Working.svelte';

  interface Props {
    kind: 'model' | 'data set';
    onfetched: (folder: string, notes: string[]) => void;
    onclose: () => void;
  }
  let { kind, onfetched, onclose }: Props = $props();

  const typed = $state({ name: '', maxSize: '', subset: '' });
  const example = $derived(kind === 'model' ? 'openai-community/gpt2' : 'roneneldan/TinyStories');
  const name = $derived(typed.name.trim() || example);
  const subset = $derived(typed.subset.trim() || undefined);
  const limit = $derived(readSizeLimit(typed.maxSize));
  const flags = $derived([
    ...(kind === 'model' ? [] : ['--dataset']),
    ...(limit.value ? ['--max-size', typed.maxSize.replaceAll(' ', '')] : []),
    ...(subset ? ['--subset', subset] : []),
  ]);
  const fetching = new Task<{ folder: string; notes?: string[] }, Progress>();
  onDestroy(() => fetching.cancel());

  async function start() {
    const fetched = await fetching.run((context) =>
      kind === 'model'
        ? call('models.fetch', { name }, context)
        : call('datasets.fetch', { name, maxSize: limit.value, subset }, context),
    );
    if (!fetched) return;
    onfetched(fetched.folder, fetched.notes ?? []);
    onclose();
  }
</script>

<Dialog
  title="Fetch a {kind} from Hugging Face"
  confirm="Fetch"
  disabled={fetching.busy || limit.problem !== undefined}
  onconfirm={start}
  {onclose}
>
  <Field
    label={kind === 'model' ? 'Name' : 'Data set'}
    placeholder={example}
    help="{kind === 'model'
      ? 'A GPT-2, Llama or Qwen model, by its'
      : 'Its'} name or its page's address. An interrupted download resumes."
    bind:value={typed.name}
  />
  {#if kind === 'data set'}
    <div class="pair">
      <Field
        label="Size limit"
        placeholder={formatBytes(DEFAULT_MAX_SIZE)}
        help="Whole files up to this size, with some of each split."
        problem={limit.problem}
        bind:value={typed.maxSize}
      />
      <Field
        label="Subset"
        placeholder="The default"
        help="One of its subsets, or one of its folders."
        bind:value={typed.subset}
      />
    </div>
  {/if}
  {#if fetching.event}
    <Working {...fetching.event} />
  {:else if fetching.problem}
    <Notice problem={fetching.problem} />
  {/if}
  <CommandLine command={shellLine(['anneal', 'fetch', name, ...flags])} />
</Dialog>
