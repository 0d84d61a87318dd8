<!-- Compares the open model with a second one, tensor by tensor. -->
<script lang="ts">
  import { formatList, formatInteger, formatShare, formatValue } from '../../../../core/system/units.ts';
  import type { CheckpointRow } from '../../../../core/train/catalog.ts';
  import { nonFiniteTotal } from '../../../../core/weights/analysis/histogram.ts';
  import type { TensorList } from '../../../../core/weights/analysis/inspect.ts';
  import Notes from '../../../components/Notes.svelte';
  import Notice from '../../../components/Notice.svelte';
  import Working from '../../../components/Working.svelte';
  import PickButton from '../../../components/files/PickButton.svelte';
  import type { Lab } from '../lab.svelte.ts';
  import { modelName } from '../model-name.ts';
  import { watchModel } from '../stamp.svelte.ts';
  import TensorTree from '../tensors/TensorTree.svelte';
  import { firstMatrix } from '../tensors/tensor-tree.ts';
  import ComparePanel from './ComparePanel.svelte';

  /** `stamp` is that of the model's files, and `siblings` are the other checkpoints of its run. */
  let {
    lab,
    model,
    stamp,
    siblings,
  }: { lab: Lab; model: TensorList; stamp: string; siblings: CheckpointRow[] } = $props();

  const { comparing } = $derived(lab);
  const other = watchModel(() => lab.other);
  $effect(() => {
    if (other.stamp !== undefined) lab.keepCompared(stamp + other.stamp);
  });
  const difference = $derived(comparing.result);
  const layers = $derived(new Map(difference?.layers.map((layer) => [layer.layer, layer])));
  const tensors = $derived(model.tensors.filter(({ name, count }) => count > 0 && layers.has(name)));
  const tensor = $derived(tensors.find(({ name }) => name === lab.tensor) ?? firstMatrix(tensors));
  const layer = $derived(tensor && layers.get(tensor.name));
  const unmatched = $derived(
    Object.entries({
      'Only in A': difference?.only_in_a,
      'Only in B': difference?.only_in_b,
      'Different shape': difference?.other_shape,
    }).flatMap(([label, names]) => (names?.length ? `${label}: ${formatList(names, 4)}.` : [])),
  );
  const onpick = ([picked]: string[]) => lab.compareWith(picked);

  function remark(index: number) {
    const found = layers.get(tensors[index].name);
    const lost = found ? nonFiniteTotal(found) : 0;
    return {
      text: lost > 0 ? `${formatInteger(lost)} NaN or Inf` : formatShare(found?.relative_error),
      bad: lost > 0,
    };
  }
</script>

<div class="row">
  <p class="grow truncate" title={lab.other}>
    {#if difference}
      <strong data-testid="Difference">Relative error {formatShare(difference.relative_error)}</strong>, max
      error {formatValue(difference.max_abs_error)}.
      <span class="muted">B is {modelName(lab.other ?? '')}</span>
    {:else}
      <span class="muted">
        Drop another checkpoint, or choose one, to see where it differs from this one.
      </span>
    {/if}
  </p>
  {#if siblings.length > 0}
    <select
      aria-label="A checkpoint of this run"
      bind:value={
        () => siblings.find(({ folder }) => folder === lab.other)?.folder ?? '', (picked) => onpick([picked])
      }
    >
      <option value="" disabled>From this run</option>
      {#each siblings as { step, folder } (folder)}<option value={folder}>
          Step {formatInteger(step)}
        </option>{/each}
    </select>
  {/if}
  <PickButton kind="files" orFolders label="With a file" {onpick} />
  <PickButton kind="folder" label="With a folder" {onpick} />
</div>
{#if comparing.busy}
  <div class="panel">
    <Working text="Comparing" fraction={comparing.event?.fraction} oncancel={() => comparing.reset()} />
  </div>
{:else if comparing.problem}
  <Notice problem={comparing.problem} />
{:else if tensor && layer && lab.other}
  <Notes notes={[...(difference?.notes ?? []), ...unmatched]} />
  <div class="beside-tree">
    <TensorTree {tensors} {remark} bind:chosen={() => tensor.name, (name) => (lab.tensor = name)} />
    {#key tensor}<ComparePanel a={lab.path} b={lab.other} {tensor} {layer} />{/key}
  </div>
{/if}

<style>
  select {
    width: auto;
  }
</style>
