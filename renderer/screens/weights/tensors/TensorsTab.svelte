<!-- The tree of a model's tensors, beside the one that is chosen. -->
<script lang="ts">
  import { onMount } from 'svelte';
  import { formatInteger, plural } from '../../../../core/system/units.ts';
  import type { TensorList } from '../../../../core/weights/analysis/inspect.ts';
  import type { TensorStatistics } from '../../../../core/weights/analysis/statistics.ts';
  import Notes from '../../../components/Notes.svelte';
  import { call } from '../../../lib/api.ts';
  import { Task } from '../../../lib/task.svelte.ts';
  import type { Lab } from '../lab.svelte.ts';
  import TensorPanel from './TensorPanel.svelte';
  import TensorTree from './TensorTree.svelte';
  import { firstMatrix, shapeOf } from './tensor-tree.ts';

  let { lab, model }: { lab: Lab; model: TensorList } = $props();

  let measured = $state.raw<TensorStatistics[]>([]);
  onMount(() => {
    // If it fails, so does the chosen tensor's panel, which says why.
    const measuring = new Task();
    const emit = (page: TensorStatistics[]) => (measured = measured.concat(page));
    void measuring.run(({ signal }) => call('weights.statistics', { path: lab.path }, { signal, emit }));
    return () => measuring.cancel();
  });

  const tensor = $derived(
    model.tensors.find(({ name }) => name === lab.tensor) ?? firstMatrix(model.tensors),
  );
  const beyond = $derived(measured.reduce((sum, each) => sum + each.beyond_fp16_count, 0));

  function remark(index: number) {
    const { nan_count = 0, inf_count = 0, beyond_fp16_count = 0 } = measured.at(index) ?? {};
    const [name, count] =
      Object.entries({ NaN: nan_count, Inf: inf_count, 'beyond fp16': beyond_fp16_count }).find(
        ([, found]) => found,
      ) ?? [];
    return count
      ? { text: `${formatInteger(count)} ${name}`, bad: true }
      : { text: shapeOf(model.tensors[index]) };
  }
</script>

<Notes
  notes={beyond > 0
    ? [`It has ${plural(beyond, 'value')} beyond fp16's range, which the study turns into infinities.`]
    : []}
/>
{#if tensor}
  <div class="beside-tree">
    <TensorTree
      tensors={model.tensors}
      {remark}
      bind:chosen={() => tensor.name, (name) => (lab.tensor = name)}
    />
    {#key tensor}<TensorPanel {lab} {tensor} />{/key}
  </div>
{:else}
  <p class="muted">It holds no tensors.</p>
{/if}
