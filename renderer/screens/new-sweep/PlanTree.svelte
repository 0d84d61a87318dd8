<!-- Each trunk with its decays and their stages, as bars on one axis of length. -->
<script lang="ts">
  import { max, sum } from 'd3-array';
  import type { BranchNode } from '../../../core/sweep/design/tree.ts';
  import { formatCompact, formatInteger } from '../../../core/system/units.ts';
  import { describeTrunks, type TrunkGroup } from './plan-view.ts';

  let { groups, unit }: { groups: TrunkGroup[]; unit: string } = $props();

  const endOf = ({ budget, stages }: BranchNode) => budget + sum(stages, ({ length }) => length);
  const longest = $derived(max(groups, ([{ branches }]) => max(branches, endOf)) ?? 1);
  const percent = (length: number) => `${(100 * length) / longest}%`;
  const amount = (value: number) => (value < 1e5 ? formatInteger(value) : formatCompact(value));
</script>

<!-- svelte-ignore a11y_no_noninteractive_tabindex (it scrolls, so the keyboard must reach it) -->
<div
  class="tree stack small figures"
  tabindex="0"
  role="group"
  aria-label="Trunks, decays and stages, in {unit}"
>
  {#each groups as alike (alike[0].name)}
    {const { length, branches } = $derived(alike[0])}
    <div>
      <p class="muted">{describeTrunks(alike)}</p>
      <ul>
        <li>
          <span>{length > 0 ? 'Trunk' : 'Checkpoint'}</span>
          <span class="track"><span class="trunk" style:width={percent(length)}></span></span>
          <span>{length > 0 ? amount(length) : ''}</span>
        </li>
        {#each branches as { tag, label, branch, decay, stages } (tag)}
          <li data-testid="planned branch">
            <span class="name">{label}</span>
            <span class="track">
              <span class="decay" style:margin-left={percent(branch)} style:width={percent(decay)}></span>
              {#each stages as stage (stage.name)}
                <span class="stage" title={stage.name} style:width={percent(stage.length ?? 0)}></span>
              {/each}
            </span>
            <span>+{amount(decay)}</span>
          </li>
        {/each}
      </ul>
      {#if branches[0].stages.length > 0}
        <p class="muted">
          <span class="stage key"></span>After each: {branches[0].stages
            .map((stage) => stage.name + (stage.steps ? ` (${amount(stage.steps)} ${stage.unit})` : ''))
            .join(', then ')}
        </p>
      {/if}
    </div>
  {/each}
</div>

<style>
  .tree {
    max-height: 190px;
    margin-top: var(--space-2);
    overflow: auto;
    overflow-wrap: anywhere;
  }
  ul {
    display: grid;
    grid-template-columns: fit-content(55%) minmax(0, 1fr) auto;
    gap: 2px var(--space-2);
    margin-block: var(--space-1);
    padding: 0;
    list-style: none;
  }
  li {
    display: grid;
    grid-column: 1 / -1;
    grid-template-columns: subgrid;
    align-items: center;
  }
  li > :last-child {
    text-align: right;
  }
  .name {
    margin-left: 2px;
    padding-left: var(--space-2);
    border-left: 1px solid var(--line-strong);
  }
  .track {
    display: flex;
  }
  .track > span,
  .key {
    min-width: 3px;
    height: 8px;
    border-radius: 2px;
  }
  .trunk {
    background: var(--line-strong);
  }
  .decay {
    background: var(--accent);
  }
  .stage {
    box-shadow: inset 0 0 0 1.5px var(--series-0);
  }
  .key {
    display: inline-block;
    width: 14px;
    margin-right: var(--space-1);
  }
</style>
