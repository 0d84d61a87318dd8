<!-- Chooses the settings by which runs are grouped. -->
<script lang="ts">
  import { plural } from '../../../core/system/units.ts';
  import Dialog from '../../components/Dialog.svelte';
  import ChoiceList from './ChoiceList.svelte';
  import { fixedSection, settingSections } from './choices.ts';
  import { runList } from './run-list.svelte.ts';
  import { toggled, views } from './views.svelte.ts';

  let { onclose }: { onclose: () => void } = $props();

  const { groupBy, overSeeds } = $derived(views.present);
  const offered = $derived.by(() => {
    const { differing, others } = settingSections(runList.shown);
    return [differing, fixedSection(['Tags', 'State', 'Where']), ...others];
  });
  const group = (keys: string[], isOverSeeds = false) =>
    views.change({ groupBy: keys, overSeeds: isOverSeeds, unfolded: [] });
</script>

<Dialog title="Group by" {onclose}>
  <label class="row">
    <input
      type="checkbox"
      checked={overSeeds}
      onchange={({ currentTarget }) => group([], currentTarget.checked)}
    />
    All settings but the seed
  </label>
  <ChoiceList
    {offered}
    chosen={groupBy}
    onchoose={(key, isChosen) => group(toggled(groupBy, key, isChosen))}
  />
  <div class="row outcome">
    <p class="muted grow" role="status">
      {plural(runList.shown.length, 'run')}{runList.groups
        ? ` in ${plural(runList.groups.length, 'group')}`
        : ', not grouped'}
    </p>
    {#if runList.groups}<button type="button" class="quiet" onclick={() => group([])}>Ungroup</button>{/if}
  </div>
</Dialog>

<style>
  input {
    margin: 0 0 0 3px;
  }
  .outcome {
    min-height: 24px;
  }
</style>
