<!-- The file that a row came from. -->
<script lang="ts">
  import CopyButton from '../../components/CopyButton.svelte';
  import Dialog from '../../components/Dialog.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { baseName } from '../../lib/paths.ts';
  import { routes } from '../../lib/router.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';

  let { table, label, onclose }: { table: string; label: string; onclose: () => void } = $props();
  const source = live(
    () => label,
    (signal) => call('benchmarks.source', { table, label }, { signal }),
  );
  const run = $derived(source.result?.format === 'anneal' ? workspace.runs.get(baseName(label)) : undefined);
</script>

<Dialog title={run?.name ?? baseName(label)} wide {onclose}>
  {#if source.result}
    {const { path, format, remarks, text } = $derived(source.result)}
    <div class="row"><code class="grow">{path}</code><CopyButton text={path} label="Copy its path" /></div>
    {#if run}<a href={routes.run(run.id)}>Open the run</a>{:else if format}<p class="muted">
        Read as {format}.
      </p>{/if}
    <Notes notes={remarks} />
    {#if text === null}
      <p class="muted">It is not there now, or is not text.</p>
    {:else}
      <textarea aria-label="The start of the file" readonly rows="16" value={text}></textarea>
    {/if}
  {:else if source.problem}<Notice problem={source.problem} />{/if}
</Dialog>

<style>
  textarea {
    font: var(--small) / 1.5 var(--mono);
    white-space: pre;
  }
</style>
