<!-- A study from the list. It needs only its own folder, so it opens after its model has gone. -->
<script lang="ts">
  import Notice from '../../../components/Notice.svelte';
  import ProgressBar from '../../../components/ProgressBar.svelte';
  import { call } from '../../../lib/api.ts';
  import { live } from '../../../lib/live.svelte.ts';
  import { routes } from '../../../lib/router.svelte.ts';
  import { modelName } from '../model-name.ts';
  import StudyResults from './StudyResults.svelte';

  let { folder }: { folder: string } = $props();

  const opening = live(
    () => folder,
    (signal) => call('weights.openStudy', { folder }, { signal }),
  );
  const study = $derived(opening.result);
  const model = $derived(study?.report.source.path);
</script>

<header class="row">
  <h1 class="grow truncate" title={model}>{model ? `Study of ${modelName(model)}` : 'Study'}</h1>
  {#if model && study?.modelState !== 'absent'}
    <a class="button" href={routes.weightsOn(model, 'study')}>Open the model</a>
  {/if}
  <a class="button" href={routes.weights}>All studies</a>
</header>
{#if study}
  {#if study.modelState === 'changed'}
    <Notice>{model} has changed since. This is the study of the model that was there before.</Notice>
  {:else if study.modelState === 'absent'}
    <Notice>The model is not at {model} any more.</Notice>
  {/if}
  <StudyResults {study} />
{:else if opening.problem}
  <Notice problem={opening.problem} />
{:else if study === null}
  <Notice>There is no study in {folder}.</Notice>
{:else}
  <ProgressBar label="Opening" />
{/if}
