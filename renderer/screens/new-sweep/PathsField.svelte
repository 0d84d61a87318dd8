<!-- A variant's files and folders: chosen on this machine, or typed where the text lies on a server. -->
<script lang="ts">
  import type { Snippet } from 'svelte';
  import Field from '../../components/Field.svelte';
  import PickButton from '../../components/files/PickButton.svelte';

  interface Props {
    label: string;
    help: string;
    paths: string[];
    isTyped: boolean;
    /** The list of them. */
    children: Snippet;
  }
  let { label, help, paths = $bindable(), isTyped, children }: Props = $props();
  const add = (picked: string[]) => (paths = [...new Set([...paths, ...picked])]);
</script>

<div class="stack paths" role="group" aria-label={label} data-list>
  {#if isTyped}
    <Field
      label="{label}, on the server"
      rows={Math.max(1, paths.length)}
      help="{help} One path a line."
      bind:value={() => paths.join('\n'), (text) => (paths = text ? text.split('\n') : [])}
    />
  {:else}
    <div class="row" data-adds>
      <p class="grow"><strong>{label}</strong> <span class="muted small">{help}</span></p>
      <PickButton kind="files" orFolders label="Files" onpick={add} />
      <PickButton kind="folder" label="Folder" onpick={add} />
    </div>
  {/if}
  {@render children()}
</div>

<style>
  .paths {
    gap: var(--space-1);
  }
  strong {
    font-weight: 540;
  }
</style>
