<!-- Chooses the list's columns, and their order. -->
<script lang="ts">
  import ArrowUp from '@lucide/svelte/icons/arrow-up';
  import X from '@lucide/svelte/icons/x';
  import { plural } from '../../../core/system/units.ts';
  import { FIXED_COLUMNS, MAX_COLUMNS } from '../../../core/workspace/run-view.ts';
  import Dialog from '../../components/Dialog.svelte';
  import ChoiceList from './ChoiceList.svelte';
  import { fixedSection, seriesSections, settingSections } from './choices.ts';
  import { runList } from './run-list.svelte.ts';
  import { views } from './views.svelte.ts';

  let { onclose }: { onclose: () => void } = $props();

  $effect(() => {
    runList.needsNames = true;
    return () => (runList.needsNames = false);
  });

  const keys = $derived(views.present.columns);
  const shown = $derived(runList.columns.slice(1));
  const offered = $derived.by(() => {
    const { differing, others } = settingSections(runList.shown);
    return [
      differing,
      ...seriesSections(runList.facts.namesIn(runList.shown)),
      fixedSection(FIXED_COLUMNS),
      ...others,
    ];
  });

  function moveUp(at: number) {
    const [key, before] = [shown[at].key, shown[at - 1].key];
    views.change({
      columns: keys.filter((each) => each !== key).flatMap((each) => (each === before ? [key, each] : each)),
    });
  }
</script>

<Dialog title="Columns" wide {onclose}>
  <div class="sides">
    <ChoiceList
      {offered}
      chosen={keys}
      isFull={keys.length >= MAX_COLUMNS}
      onchoose={(key, isShown) => runList.showColumn(key, isShown)}
    />
    <div class="shown" role="group" aria-label="Shown">
      <h3 class="muted small">Shown, from the left</h3>
      {#each shown as { key, title }, at (key)}
        <div class="row">
          <span class="grow truncate" {title}>{title}</span>
          <button
            type="button"
            class="quiet"
            aria-label="Move {title} left"
            disabled={at === 0}
            onclick={() => moveUp(at)}
          >
            <ArrowUp size={12} />
          </button>
          <button
            type="button"
            class="quiet"
            aria-label="Remove {title}"
            onclick={() => runList.showColumn(key, false)}
          >
            <X size={12} />
          </button>
        </div>
      {/each}
      {#if keys.length >= MAX_COLUMNS}<p class="muted small">
          The list has at most {MAX_COLUMNS} columns.
        </p>{/if}
      {#if runList.unread > 0}<p class="muted small">Reading {plural(runList.unread, 'run')}…</p>{/if}
    </div>
  </div>
</Dialog>

<style>
  .sides {
    display: grid;
    grid-template-columns: minmax(0, 1fr) 190px;
    gap: var(--space-4);
  }
  .shown {
    max-height: calc(48vh + 42px);
    padding: 0 3px 0 var(--space-4);
    border-left: 1px solid var(--line);
    overflow: auto;
  }
  .shown .row {
    gap: 0;
    min-height: 26px;
  }
</style>
