<!-- The paths of a text. With a `form`, each of several gets a field for its share of the mixture. -->
<script lang="ts">
  import X from '@lucide/svelte/icons/x';
  import { parseShare } from '../../../core/train/settings/shares.ts';
  import { baseName } from '../../lib/paths.ts';
  import type { TrainingForm } from './form.svelte.ts';

  interface Props {
    paths: string[];
    form?: TrainingForm;
    onremove?: (path: string) => void;
    /** Makes one of several paths validation text. */
    onvalidate?: (path: string) => void;
  }
  let { paths, form, onremove, onvalidate }: Props = $props();
  const isMixed = $derived(form?.request.mix !== undefined);
</script>

<ul>
  {#each paths as path, index (index)}
    <li class="row">
      <strong class="truncate">{baseName(path)}</strong>
      <span class="grow muted small truncate" title={path}>{path}</span>
      {#if form && paths.length > 1}
        <label class="row muted small">
          Share
          <input
            class="figures"
            aria-label="Share of {baseName(path)}"
            aria-invalid={isMixed && !(parseShare(form.shares[path] ?? '') >= 0)}
            title="Its share of the sequences, such as 0.7"
            placeholder={isMixed ? '' : 'by size'}
            autocomplete="off"
            bind:value={() => form.shares[path] ?? '', (text) => (form.shares[path] = text)}
          />
        </label>
      {/if}
      {#if onvalidate && paths.length > 1}
        <button
          type="button"
          class="quiet"
          aria-label="Validate on {baseName(path)}"
          onclick={() => onvalidate(path)}
        >
          Validate
        </button>
      {/if}
      {#if onremove}
        <button
          type="button"
          class="quiet"
          aria-label="Remove {baseName(path)}"
          onclick={() => onremove(path)}
        >
          <X size={14} />
        </button>
      {/if}
    </li>
  {/each}
</ul>

<style>
  ul {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: 2px;
    max-height: 150px;
    padding: 2px 0;
    overflow: auto;
    list-style: none;
  }
  strong {
    max-width: 60%;
    font-weight: 560;
  }
  label {
    flex: none;
  }
  input {
    width: 72px;
    color: var(--text);
  }
</style>
