<!-- One model in the lab. -->
<script lang="ts">
  import PenLine from '@lucide/svelte/icons/pen-line';
  import { isActive } from '../../../core/jobs/store/job-state.ts';
  import { formatBytes, formatCompact, plural } from '../../../core/system/units.ts';
  import { isWeightJob } from '../../../core/weights/job-kinds.ts';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import ProgressBar from '../../components/ProgressBar.svelte';
  import Tabs from '../../components/Tabs.svelte';
  import ExportButton from '../../components/models/ExportButton.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { baseName } from '../../lib/paths.ts';
  import { routes } from '../../lib/router.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import CompareTab from './compare/CompareTab.svelte';
  import { labOf } from './lab.svelte.ts';
  import DownloadButton from './pack/DownloadButton.svelte';
  import PackTab from './pack/PackTab.svelte';
  import UnpackButton from './pack/UnpackButton.svelte';
  import { watchModel } from './stamp.svelte.ts';
  import StudyTab from './study/StudyTab.svelte';
  import TensorsTab from './tensors/TensorsTab.svelte';

  let { path, tab }: { path: string; tab: string } = $props();

  /** By the names that routes give them. */
  const TABS = { look: 'Tensors', compare: 'Compare', study: 'Study', pack: 'Pack' };
  const lab = $derived(labOf(path));
  const run = $derived(workspace.runHolding(path));
  const files = watchModel(() => path);
  const opening = live(
    () => files.stamp,
    async (signal) => {
      const { stamp } = files;
      if (stamp === undefined) return undefined;
      lab.follow(stamp);
      const model = await call('weights.inventory', { path }, { signal });
      return { stamp, model, places: await call('weights.places', { path: model.path }, { signal }) };
    },
    0,
  );
  const saved = live(
    () => run?.latestCheckpoint,
    async (signal) => (run ? (await call('runs.detail', { id: run.id }, { signal })).checkpoints : []),
  );
  const model = $derived(opening.result?.model);
  const jobs = $derived([...workspace.runs.values()].filter(isWeightJob));
  const jobStates = $derived(jobs.map(({ id, state }) => `${id} ${state}`).join());
  live(
    () => [jobStates, opening.result],
    async (signal) => {
      if (!opening.result || jobs.length === 0) return;
      const { stamp, model } = opening.result;
      const runs = ({ id }: { id: string }) => isActive(workspace.runs.get(id)?.state ?? 'done');
      const all = await call('weights.jobs', {}, { signal });
      const own = all.filter((job) => [path, model.path].includes(job.model));
      // What has ended is shown only if it is of the model as it is now.
      lab.takeUp([...own.filter(runs), ...own.filter((job) => job.stamp === stamp)]);
    },
    0,
  );
  const siblings = $derived(saved.result?.filter(({ folder }) => folder !== model?.path) ?? []);
  const text = $derived(model?.gpt ? lab.textOr(run?.task) : null);
</script>

<header class="row">
  <div class="grow">
    <h1 class="truncate" title={path}>
      {#if run}<a href={routes.run(run.id)}>{run.name}</a> /{/if}
      {baseName(model?.path ?? path)}
    </h1>
    <p class="muted small figures" data-testid="summary">
      {#if model}
        {plural(model.tensors.length, 'tensor')}, {formatCompact(model.weights)} weights, {formatBytes(
          model.bytes,
        )}{#if model.pack}, in a {model.pack.lossless ? 'lossless' : 'lossy'} pack of {formatBytes(
            model.pack.bytes,
          )}{/if}
      {/if}&nbsp;
    </p>
  </div>
  {#if model?.pack}
    <UnpackButton {path} />
    <DownloadButton {path} />
  {/if}
  {#if model?.gpt}
    <a class="button" href={routes.playgroundOn(path)}><PenLine size={15} />Sample</a>
    <ExportButton checkpoint={path} />
  {/if}
  <a class="button" href={routes.weights}>Open another</a>
</header>
{#if opening.result}
  {const { stamp, model, places } = $derived(opening.result)}
  <Tabs label="Tools" tabs={TABS} current={tab} routeOf={(name) => routes.weightsOn(path, name)} />
  <Notes notes={model.notes} />
  {#key stamp}
    {#if tab === 'compare'}
      <CompareTab {lab} {model} {stamp} {siblings} />
    {:else if tab === 'study'}
      <StudyTab {lab} {model} {places} {text} />
    {:else if tab === 'pack'}
      <PackTab {lab} {model} {places} {text} />
    {:else}
      <TensorsTab {lab} {model} />
    {/if}
  {/key}
{:else if opening.problem}
  <Notice problem={opening.problem} />
{:else}
  <ProgressBar label="Opening" />
{/if}

<style>
  h1 a {
    color: inherit;
    text-decoration-color: var(--line-strong);
    text-underline-offset: 3px;
  }
</style>
