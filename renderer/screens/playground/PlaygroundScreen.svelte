<!-- The playground: choose a model, and generate text, chat with it or score it on tasks. -->
<script lang="ts">
  import { getAbortSignal } from 'svelte';
  import { formatCompact, formatInteger, formatLoss } from '../../../core/system/units.ts';
  import EmptyState from '../../components/EmptyState.svelte';
  import FetchDialog from '../../components/FetchDialog.svelte';
  import Field from '../../components/Field.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import Tabs from '../../components/Tabs.svelte';
  import PickButton from '../../components/files/PickButton.svelte';
  import ExportButton from '../../components/models/ExportButton.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { baseName } from '../../lib/paths.ts';
  import { router, routes } from '../../lib/router.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import { tables } from '../benchmarks/tables.svelte.ts';
  import { draft } from '../new-run/draft.svelte.ts';
  import SamplePanel from './SamplePanel.svelte';
  import TasksPanel from './TasksPanel.svelte';

  /** A checkpoint's folder, or a run's for its latest. With none, the newest run's. */
  let { checkpoint, tab }: { checkpoint: string; tab: string } = $props();
  const Panel = $derived(tab === 'tasks' ? TasksPanel : SamplePanel);

  let fetching = $state(false);
  const fetched = live(
    () => checkpoint,
    (signal) => call('models.fetched', {}, { signal }),
    0,
  );
  const models = $derived([...workspace.trained, ...(fetched.result ?? [])]);
  /** The model that was the newest when the screen opened stays, though another run saves its first checkpoint. */
  let usual: string | undefined;
  const chosen = $derived.by(() => {
    usual = (models.find(({ folder }) => folder === usual) ?? models.at(0))?.folder;
    return checkpoint || usual;
  });
  const run = $derived(chosen ? workspace.runHolding(chosen) : undefined);
  const latest = $derived(run?.latestCheckpoint);
  const open = (path: string) => router.go(routes.playgroundOn(path, tab));

  const describing = live(
    () => [chosen, latest],
    async (signal) =>
      chosen
        ? { of: chosen, model: await call('models.describe', { checkpoint: chosen }, { signal }) }
        : undefined,
    100,
  );
  const model = $derived(describing.result?.of === chosen ? describing.result?.model : undefined);

  const chosenStep = $derived(run && chosen !== run.folder ? chosen : undefined);
  $effect(() => {
    // If the checkpoint or the connection is gone, the page says so already.
    if (chosenStep)
      call('runs.hold', { checkpoint: chosenStep }, { signal: getAbortSignal() }).catch(() => {});
  });
  const saved = live(
    () => latest,
    async (signal) => (run ? (await call('runs.detail', { id: run.id }, { signal })).checkpoints : []),
    100,
  );
  const steps = $derived(
    (saved.result ?? []).map(({ step, folder, valLoss, best }): [string, string] => [
      folder,
      `Step ${formatInteger(step)}${valLoss === null ? '' : `, loss ${formatLoss(valLoss)}`}${best ? ' (best)' : ''}`,
    ]),
  );
</script>

<div class="screen">
  <header class="row">
    <h1 class="grow">Playground</h1>
    {#if chosen && model}
      <button
        title="Train this model further, on other text"
        onclick={() => draft.openFineTune(run ? chosen : model.folder, model.inherited)}
      >
        Fine-tune
      </button>
      <a class="button" href={routes.weightsOn(chosen)}>Its weights</a>
      <ExportButton checkpoint={chosen} />
      {#if workspace.trained.length > 0}
        <button title="The workspace's runs, as a benchmark table" onclick={() => tables.openRuns()}>
          Compare runs
        </button>
      {/if}
    {/if}
    <button onclick={() => (fetching = true)}>From Hugging Face</button>
    <PickButton kind="folder" label="Open a checkpoint" onpick={([path]) => open(path)} />
  </header>
  {#if chosen}
    <Tabs
      label="Playground"
      tabs={{ '': 'Text', tasks: 'Tasks' }}
      current={tab}
      routeOf={(name) => routes.playgroundOn(checkpoint, name)}
    />
    {#if describing.problem}<Notice problem={describing.problem} />{/if}
    <Notes notes={model?.notes ?? []} />
    <Panel checkpoint={chosen} {model}>
      <Field
        label="Model"
        help={model &&
          `${formatCompact(model.parameters)} parameters, ${model.tokenizer} tokens, context ${formatInteger(model.config.blockSize)}`}
        choices={[
          ...(run || models.some(({ folder }) => folder === chosen)
            ? []
            : [[chosen, baseName(chosen)] as [string, string]]),
          ...models.map(({ folder, name }): [string, string] => [folder, name]),
        ]}
        bind:value={() => run?.folder ?? chosen, open}
      />
      {#if run}<Field
          label="Checkpoint"
          choices={[[run.folder, 'The latest'], ...steps]}
          bind:value={() => chosen, open}
        />{/if}
    </Panel>
  {:else if workspace.loaded}
    <EmptyState
      title="Drop a checkpoint to {tab === 'tasks' ? 'score it on tasks' : 'sample from it'}"
      text="The playground streams text from any of your runs, and from GPT-2, Llama and Qwen folders in Hugging Face's layout. It chats with those that have a chat template."
    >
      <button onclick={async () => draft.openOn([await call('text.example', { name: 'fables' })])}>
        Train on the example first
      </button>
    </EmptyState>
  {/if}
</div>
{#if fetching}<FetchDialog kind="model" onfetched={open} onclose={() => (fetching = false)} />{/if}
