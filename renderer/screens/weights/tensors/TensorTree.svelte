<!-- A model's tensors, to search and choose from. Only the rows in view are in the page. -->
<script lang="ts">
  import ChevronDown from '@lucide/svelte/icons/chevron-down';
  import ChevronRight from '@lucide/svelte/icons/chevron-right';
  import { SvelteSet } from 'svelte/reactivity';
  import { formatCompact } from '../../../../core/system/units.ts';
  import type { TensorRow } from '../../../../core/weights/analysis/inspect.ts';
  import { VirtualRows } from '../../../lib/virtual-rows.svelte.ts';
  import { treeOf, unfolded } from './tensor-tree.ts';

  interface Props {
    tensors: TensorRow[];
    chosen: string | undefined;
    /** What stands beside a tensor's name, and whether that is a warning. */
    remark: (index: number) => { text: string; bad?: boolean };
  }
  let { tensors, chosen = $bindable(), remark }: Props = $props();

  let search = $state('');
  const closed = new SvelteSet<string>();
  const view = new VirtualRows(26);
  const tree = $derived(treeOf(tensors, search));
  const rows = $derived(search ? tree : unfolded(tree, (key) => closed.has(key)));
  const { first, end, above, below } = $derived(view.of(rows.length));

  function step(event: KeyboardEvent & { currentTarget: HTMLElement }) {
    const item = event.currentTarget.parentElement;
    const next = { ArrowDown: item?.nextElementSibling, ArrowUp: item?.previousElementSibling }[event.key];
    const button = next?.querySelector('button');
    if (!button) return;
    event.preventDefault();
    button.focus();
    if (!button.hasAttribute('aria-expanded')) button.click();
  }
</script>

<section class="panel stack tree" aria-label="Tensors">
  <input type="search" aria-label="Search the tensors" placeholder="Search" bind:value={search} />
  <div
    class="scroller"
    bind:clientHeight={view.height}
    onscroll={(event) => (view.scrollTop = event.currentTarget.scrollTop)}
  >
    <ul style:padding="{above}px 0 {below}px" style:--row-height="{view.rowHeight}px">
      {#each rows.slice(first, end) as { key, label, depth, count, index } (`${index}:${key}`)}
        <li style:--depth={depth}>
          {#if index === null}
            {const open = $derived(search !== '' || !closed.has(key))}
            <button
              aria-expanded={open}
              onclick={() => closed.delete(key) || closed.add(key)}
              onkeydown={step}
            >
              {#if open}<ChevronDown size={13} />{:else}<ChevronRight size={13} />{/if}
              <span class="grow truncate">{label}</span>
              <span class="muted small figures">{formatCompact(count)}</span>
            </button>
          {:else}
            {const { text, bad } = $derived(remark(index))}
            <button
              class="leaf"
              title={key}
              aria-current={key === chosen}
              onclick={() => (chosen = key)}
              onkeydown={step}
            >
              <span class="grow truncate">{label || '(no name)'}</span>
              <span class={['small figures', bad ? 'bad' : 'muted']}>{text}</span>
            </button>
          {/if}
        </li>
      {/each}
    </ul>
    {#if rows.length === 0}<p class="muted">No tensor matches.</p>{/if}
  </div>
</section>

<style>
  .tree {
    min-height: 0;
    padding: var(--space-3);
  }
  .scroller {
    flex: 1 1 0;
    overflow: auto;
  }
  ul {
    list-style: none;
  }
  button {
    display: flex;
    gap: 3px;
    width: 100%;
    height: var(--row-height);
    padding: 0 6px 0 calc(2px + 10px * var(--depth));
    border: 0;
    font-weight: 450;
    outline-offset: -2px;
    text-align: left;
  }
  .leaf {
    padding-left: calc(18px + 10px * var(--depth));
  }
  button[aria-current='true'],
  button[aria-current='true']:hover {
    background: var(--accent-wash);
    color: var(--accent);
  }
  .bad {
    color: var(--bad);
  }
</style>
