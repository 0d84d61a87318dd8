<!-- The weight lab: a place to drop a model and the list of studies, or the page of one of those. -->
<script lang="ts">
  import EmptyState from '../../components/EmptyState.svelte';
  import Notes from '../../components/Notes.svelte';
  import PickButton from '../../components/files/PickButton.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { router, routes } from '../../lib/router.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import ModelPage from './ModelPage.svelte';
  import { openedPaths } from './lab.svelte.ts';
  import { modelName } from './model-name.ts';
  import StudyList from './study/StudyList.svelte';
  import StudyPage from './study/StudyPage.svelte';

  let { path, tab }: { path: string; tab: string } = $props();

  const MAX_OFFERED = 6;
  const onpick = ([picked]: string[]) => router.go(routes.weightsOn(picked));
  const studiesDone = $derived(
    [...workspace.runs.values()].filter(({ kind, state }) => kind === 'study' && state === 'done').length,
  );
  const listing = live(
    () => [path, studiesDone],
    async (signal) => (path ? undefined : call('weights.studies', {}, { signal })),
    0,
  );
  const offered = () =>
    [...new Set([...openedPaths(), ...workspace.trained.flatMap((run) => run.latestCheckpoint ?? [])])].slice(
      0,
      MAX_OFFERED,
    );
</script>

<div class="screen">
  {#if path && tab === 'report'}
    {#key path}<StudyPage folder={path} />{/key}
  {:else if path}
    {#key path}<ModelPage {path} {tab} />{/key}
  {:else}
    <header><h1>Weights</h1></header>
    <EmptyState
      title="Drop a model to see its weights"
      text="A safetensors, GGUF, PyTorch or NumPy file, a model’s folder or a pack. Inspect any tensor, compare two checkpoints, study what image codecs do, and write a smaller file."
    >
      <div class="row">
        <PickButton kind="files" orFolders label="Choose a file" {onpick} />
        <PickButton kind="folder" label="Choose a folder" {onpick} />
      </div>
      {#each offered() as model (model)}<a href={routes.weightsOn(model)} title={model}>
          {modelName(model)}
        </a>{/each}
    </EmptyState>
    <Notes notes={listing.result?.notes ?? []} />
    <StudyList title="Studies" studies={listing.result?.studies ?? []} />
  {/if}
</div>
