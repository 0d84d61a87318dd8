<!-- What a sweep has found, in sentences, with a way to extend each grid whose optimum lies at its edge. -->
<script lang="ts">
  import MoveHorizontal from '@lucide/svelte/icons/move-horizontal';
  import type { Snippet } from 'svelte';
  import type { Block } from '../../../core/report/document.ts';
  import { valueText } from '../../../core/sweep/design/value-text.ts';
  import type { Extension } from '../../../core/sweep/results/extension.ts';
  import { listText } from '../../../core/sweep/results/place-text.ts';
  import { inWindowWords } from '../../lib/words/in-window-words.ts';

  interface Props {
    blocks: Block[];
    extensions: Extension[];
    disabled: boolean;
    onextend: (extension: Extension) => void;
    /** The buttons beside its heading. */
    children: Snippet;
  }
  let { blocks, extensions, disabled, onextend, children }: Props = $props();
  const id = $props.id();

  const paragraphs = $derived(blocks.flatMap((block) => ('text' in block ? inWindowWords(block.text) : [])));
  const lead = $derived(/^.*?\.(?= |$)/.exec(paragraphs[0] ?? '')?.[0] ?? '');

  const describe = ({ vary }: Extension) =>
    listText(
      Object.entries(vary).flatMap(([key, values]) =>
        values.map((value) => `${key} ${valueText(key, value)}`),
      ),
    );
</script>

<section class="panel stack" aria-label="Answer">
  <div class="row">
    <h2 class="grow">Answer</h2>
    {@render children()}
  </div>
  <div class="stack sentences" data-testid="answer">
    {#each paragraphs as text, at (at)}
      <p>
        {#if at === 0}<strong>{lead}</strong>{text.slice(lead.length)}{:else}{text}{/if}
      </p>{/each}
  </div>
  {#each extensions as extension, at (at)}
    <div class="row">
      <button class="primary" aria-describedby="{id}-{at}" {disabled} onclick={() => onextend(extension)}>
        <MoveHorizontal size={14} />Extend the grid
      </button>
      <span class="muted" id="{id}-{at}">Runs {describe(extension)} at every size, budget and seed.</span>
    </div>
  {/each}
</section>

<style>
  section {
    gap: var(--space-2);
  }
  .sentences {
    gap: var(--space-1);
    max-width: 110ch;
    overflow-wrap: anywhere;
  }
  strong {
    font-weight: 560;
  }
</style>
