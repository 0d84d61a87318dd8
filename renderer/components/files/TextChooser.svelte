<!-- The ways to get text besides a drop: files, a folder, a data set on Hugging Face, or an example. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import Sparkles from '@lucide/svelte/icons/sparkles';
  import { call } from '../../lib/api.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import FetchDialog from '../FetchDialog.svelte';
  import Notes from '../Notes.svelte';
  import Notice from '../Notice.svelte';
  import Working from '../Working.svelte';
  import PickButton from './PickButton.svelte';

  let { examples, onpick }: { examples: boolean; onpick: (paths: string[]) => void } = $props();
  const saving = new Task<string, number | null>();
  $effect(() => () => saving.cancel());
  let fetching = $state(false);
  let fetchNotes = $state<string[]>([]);

  function useDataset(folder: string, notes: string[]) {
    fetchNotes = notes;
    onpick([folder]);
  }

  async function useExample(name: 'fables' | 'shakespeare') {
    const path = await saving.run((context) => call('text.example', { name }, context));
    if (path) onpick([path]);
  }
</script>

<div class="stack">
  <div class="row buttons">
    <PickButton kind="files" orFolders label="Choose files" {onpick} />
    <PickButton kind="folder" label="Choose a folder" {onpick} />
    <button type="button" onclick={() => (fetching = true)}><Download size={15} />Fetch a data set</button>
    {#if examples}
      <button
        type="button"
        title="Short fables that Anneal writes itself; no network needed"
        onclick={() => useExample('fables')}
      >
        <Sparkles size={15} />Try the example
      </button>
      <button
        type="button"
        title="1.1 MB, from Andrej Karpathy's char-rnn"
        onclick={() => useExample('shakespeare')}
      >
        <Download size={15} />Get tiny Shakespeare
      </button>
    {/if}
  </div>
  {#if saving.busy}
    <Working text="Getting the text" fraction={saving.event} oncancel={() => saving.cancel()} />
  {:else if saving.problem}
    <Notice problem={saving.problem} />
  {/if}
  {#if !examples}<Notes notes={fetchNotes} />{/if}
</div>
{#if fetching}<FetchDialog kind="data set" onfetched={useDataset} onclose={() => (fetching = false)} />{/if}

<style>
  .buttons {
    flex-wrap: wrap;
  }
  :global(.empty) .buttons {
    justify-content: center;
  }
</style>
