<!-- What a sweep compares besides its lists: varied settings, recipes and decays. -->
<script lang="ts">
  import type { Problem } from '../../../core/system/errors.ts';
  import AddButton from './AddButton.svelte';
  import ChangeCard from './ChangeCard.svelte';
  import VaryRow from './VaryRow.svelte';
  import { addChange, firstValues, keysFor } from './new-variants.ts';
  import type { SweepDraft } from './sweep-draft.svelte.ts';

  let { draft, problem }: { draft: SweepDraft; problem?: Pick<Problem, 'message' | 'hint'> | null } =
    $props();
  const { variants } = $derived(draft);

  const LISTS = [
    { kind: 'recipe', title: 'Recipes', help: 'Settings that go together. Each has trunks of its own.' },
    { kind: 'decay', title: 'Decays', help: 'Each leaves the same trunk, at every budget.' },
  ] as const;
</script>

<section class="panel stack" data-list>
  <h2>Compare</h2>
  {#if variants.vary.length + variants.recipe.length + variants.decay.length === 0}
    <p class="muted">
      Cross the lists above with any setting, with whole recipes, or with decays that have their own text,
      length or shape.
    </p>
  {/if}
  {#if variants.vary.length > 0}<h3>Varied settings</h3>{/if}
  {#each variants.vary as row, at (row)}<VaryRow {draft} bind:row={variants.vary[at]} {at} {problem} />{/each}
  {#each LISTS.filter(({ kind }) => variants[kind].length > 0) as { kind, title, help } (kind)}
    <div class="row heading">
      <h3>{title}</h3>
      <p class="muted small">{help}</p>
    </div>
    {#each variants[kind] as texts, at (texts)}
      <ChangeCard {draft} {kind} bind:texts={variants[kind][at]} {at} {problem} />
    {/each}
  {/each}
  <div class="row adding" data-adds>
    <AddButton
      label="Vary a setting"
      onadd={() => variants.vary.push(firstValues(draft, keysFor(draft).at(0) ?? ''))}
    />
    <AddButton label="Add a recipe" onadd={() => addChange(draft, 'recipe')} />
    <AddButton label="Add a decay" onadd={() => addChange(draft, 'decay')} />
  </div>
</section>

<style>
  .heading {
    align-items: baseline;
  }
  .adding {
    flex-wrap: wrap;
  }
</style>
