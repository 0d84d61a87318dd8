<!-- The shares and the validation text, for text that lies on a server. -->
<script lang="ts">
  import Field from '../Field.svelte';
  import SourceList from './SourceList.svelte';
  import type { TrainingForm } from './form.svelte.ts';

  let { form }: { form: TrainingForm } = $props();
</script>

{#if form.where.remoteData.length > 1}<SourceList {form} paths={form.where.remoteData} />{/if}
<Field
  label="Validation text on the server"
  rows={1}
  placeholder="A data set’s own split, or else a tenth of the text"
  help="Files or folders, one a line. Each gets a loss of its own."
  bind:value={form.valDataThere}
/>
