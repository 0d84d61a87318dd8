<!-- The series of one prefix, in a section that folds. A chart exists only while it is in view, or nearly. -->
<script lang="ts">
  import type { Snippet } from 'svelte';
  import { SvelteSet } from 'svelte/reactivity';
  import { formatInteger } from '../../../../core/system/units.ts';

  interface Props {
    title: string;
    names: string[];
    enlarged: string | null;
    isOpen: boolean;
    ontoggle: (isOpen: boolean) => void;
    chart: Snippet<[name: string]>;
  }
  let { title, names, enlarged, isOpen, ontoggle, chart }: Props = $props();

  const inView = new SvelteSet<string>();
  let observer: IntersectionObserver | undefined;

  function notice(entries: IntersectionObserverEntry[]) {
    for (const { target, isIntersecting } of entries) {
      const { name = '' } = (target as HTMLElement).dataset;
      if (isIntersecting && target.isConnected) inView.add(name);
      else if (!target.contains(document.activeElement)) inView.delete(name);
    }
  }

  function watch(card: HTMLElement) {
    // The margin has the next row ready for the scroll wheel, and for the Tab key.
    observer ??= new IntersectionObserver(notice, { root: card.closest('main'), rootMargin: '250px' });
    observer.observe(card);
    return () => {
      observer?.unobserve(card);
      inView.delete(card.dataset.name ?? '');
    };
  }

  function reveal(card: HTMLElement) {
    if (card.contains(document.activeElement))
      requestAnimationFrame(() => card.scrollIntoView({ block: 'nearest' }));
  }
</script>

<details open={isOpen} ontoggle={({ currentTarget: { open } }) => open !== isOpen && ontoggle(open)}>
  <summary>
    <span class="title">{title}</span> <span class="small figures">{formatInteger(names.length)}</span>
  </summary>
  {#if isOpen}
    <div class="charts">
      {#each names as name (name)}
        <div
          class={['panel', { large: name === enlarged }]}
          data-name={name}
          {@attach watch}
          {@attach name === enlarged && reveal}
        >
          {#if inView.has(name)}{@render chart(name)}{:else}<h2>{name}</h2>{/if}
        </div>
      {/each}
    </div>
  {/if}
</details>

<style>
  summary,
  h2 {
    overflow-wrap: anywhere;
  }
  .title {
    color: var(--text);
    font-weight: 620;
  }
  .charts {
    display: grid;
    grid-template-columns: repeat(auto-fill, minmax(330px, 1fr));
    gap: var(--space-3);
    margin-top: var(--space-2);
  }
  .panel {
    min-height: 220px;
    padding: var(--space-2) var(--space-3);
    scroll-margin: 56px;
  }
  .large {
    grid-column: 1 / -1;
    min-height: 440px;
  }
</style>
