<!-- The weight lab: a place to drop a model, or the page of the one that is open. -->
<script lang="ts">
  import EmptyState from '../../components/EmptyState.svelte';
  import PickButton from '../../components/files/PickButton.svelte';
  import { baseName } from '../../lib/paths.ts';
  import { router, routes } from '../../lib/router.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import ModelPage from './ModelPage.svelte';
  import { openedPaths } from './lab.svelte.ts';

  let { path, tab }: { path: string; tab: string } = $props();

  const MAX_OFFERED = 6;
  const onpick = ([picked]: string[]) => router.go(routes.weightsOn(picked));
  const nameOf = (model: string) =>
    [workspace.runHolding(model)?.name, baseName(model)].filter(Boolean).join(' / ');
  const offered = () =>
    [...new Set([...openedPaths(), ...workspace.trained.flatMap((run) => run.latestCheckpoint ?? [])])].slice(
      0,
      MAX_OFFERED,
    );
</script>

<div class="screen">
  {#if path}
    {#key path}<ModelPage {path} {tab} />{/key}
  {:else}
    <header><h1>Weights</h1></header>
    <EmptyState
      title="Drop a model to see its weights"
      text="A safetensors file, a sharded model, a GPT-2 folder or a pack. Inspect any tensor, compare two checkpoints, study what image codecs do, and write a smaller file."
    >
      <div class="row">
        <PickButton kind="files" label="Choose a file" {onpick} />
        <PickButton kind="folder" label="Choose a folder" {onpick} />
      </div>
      {#each offered() as model (model)}<a href={routes.weightsOn(model)} title={model}>
          {nameOf(model)}
        </a>{/each}
    </EmptyState>
  {/if}
</div>
