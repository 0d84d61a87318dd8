<!-- Paths that can be removed, each with a field for its share where there are `shares`. -->
<script lang="ts">
  import { baseName } from '../../lib/paths.ts';
  import RemoveButton from './RemoveButton.svelte';

  interface Props {
    paths: string[];
    /** What the list is part of, as in “the decay control”. */
    owner: string;
    shares?: Record<string, string>;
    onshare?: (path: string, text: string) => void;
    /** What a blank share stands for. */
    blank?: (path: string) => string;
    problem?: string;
    onremove?: (index: number) => void;
  }
  let { paths, owner, shares, onshare, blank, problem, onremove }: Props = $props();
  const id = $props.id();
</script>

{#if paths.length > 0}
  <ul>
    {#each paths as path, index (index)}
      <li class="row">
        <span class="grow truncate" title={path}>{baseName(path)}</span>
        {#if shares && paths.length > 1}
          <label class="row muted small">
            Share
            <input
              class="figures"
              aria-label="Share of {baseName(path)} in {owner}"
              aria-invalid={problem !== undefined}
              aria-describedby={problem && id}
              placeholder={blank?.(path)}
              autocomplete="off"
              bind:value={() => shares[path] ?? '', (text) => onshare?.(path, text)}
            />
          </label>
        {/if}
        {#if onremove}<RemoveButton
            label="{baseName(path)} from {owner}"
            onremove={() => onremove(index)}
          />{/if}
      </li>
    {/each}
  </ul>
{/if}
{#if problem}<p {id} class="small">{problem}</p>{/if}

<style>
  ul {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: 2px;
    padding: 0;
    list-style: none;
  }
  label {
    flex: none;
  }
  input {
    width: 72px !important;
    color: var(--text);
  }
  p {
    color: var(--bad);
  }
</style>
