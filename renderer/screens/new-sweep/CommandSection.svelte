<!-- An external trainer: its commands, its checkpoints, and where to read its results. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import Field from '../../components/Field.svelte';
  import PickButton from '../../components/files/PickButton.svelte';
  import { attempt } from '../../lib/attempt.ts';
  import AddButton from './AddButton.svelte';
  import NamedSources from './NamedSources.svelte';
  import SourceFields from './SourceFields.svelte';
  import { READ_FROM, statedParameters, statedTokens, wholeCount } from './command-texts.ts';
  import type { SweepDraft } from './sweep-draft.svelte.ts';

  let { draft }: { draft: SweepDraft } = $props();
  const SOURCES = [
    { key: 'loss', label: 'Final loss', series: 'val_loss', pattern: 'val_loss=(\\S+)', number: null },
    {
      key: 'params',
      label: 'Parameters',
      series: 'params',
      pattern: '([\\d.]+ [KMB]) +Trainable',
      number: ['A number', '128-4-4=812k, 256-4-4=3.2M'],
    },
    {
      key: 'tokens',
      label: 'Tokens',
      series: 'tokens',
      pattern: 'tokens=(\\d+)',
      number: ['A number per unit', '1.2M'],
    },
  ] as const;
  const COUNTS = [
    { key: 'gpus', label: 'GPUs for each job', help: 'On a server, or on each node.' },
    { key: 'nodes', label: 'Nodes', help: 'For each job, under Slurm.' },
  ] as const;
  const NEW_ROW = { name: '', how: 'pattern', text: '', column: '', take: 'last' } as const;
  const hasLogs = untrack(() => draft.command.logs + draft.command.trunkLogs !== '');
  // The first stage starts from the final checkpoint.
  const isOpen = $derived(draft.variants.stage.length > 0 || hasLogs);
</script>

<section class="panel stack">
  <div class="row">
    <h2 class="grow">Your trainer</h2>
    <button
      type="button"
      title="A LightningCLI script that decays from interval_epoch_018.ckpt"
      onclick={() => draft.useLightning()}
    >
      Use the Lightning preset
    </button>
  </div>
  <div class="row folder">
    <div class="grow">
      <Field
        label="Folder"
        help="Where the commands run, and relative paths start."
        placeholder="~/project"
        bind:value={draft.command.dir}
      />
    </div>
    <PickButton
      kind="folder"
      label="Choose"
      near={draft.command.dir}
      onpick={([folder]) => (draft.command.dir = folder)}
    />
  </div>
  <Field
    label="Decay command"
    rows={4}
    placeholder={'python train.py --from {checkpoint} --epochs {decay} --lr {lr} --out {out}'}
    help={'Run without a shell. It may use {checkpoint} {decay} {branch} {budget} {lr} {min_lr} {decay_type} {hidden} {depth} {heads} {seed} {run} {tag} {out}.'}
    bind:value={draft.command.decay}
  />
  <Field
    label="Branch checkpoints"
    placeholder={'runs/{run}/epoch_{branch:03}.ckpt'}
    help={'Where the trunk saves them. {branch:03} gives 018, {branch-1} counts from 0, and * is any text.'}
    bind:value={draft.command.checkpoint}
  />
  <Field
    label="Trunk command"
    rows={2}
    placeholder={'python train.py --epochs {last_branch} --save-at {branches} --name {run}'}
    help="Leave it empty if the trunk is trained already."
    bind:value={draft.command.trunk}
  />
  <Field
    label="Variables"
    rows={Math.max(2, draft.command.variables.split('\n').length)}
    placeholder="data_root=/data/era5"
    help="Placeholders of your own, a line each."
    bind:value={draft.command.variables}
  />
  <div class="fields">
    {#each COUNTS as { key, label, help } (key)}
      <Field
        {label}
        {help}
        placeholder="1"
        problem={draft[key].trim() ? attempt(() => wholeCount(draft[key], label)).problem?.hint : undefined}
        bind:value={draft[key]}
      />
    {/each}
  </div>
  {#each SOURCES as { key, label, series, pattern, number } (key)}
    {const source = $derived(draft.command[key])}
    <div class="source">
      <Field
        {label}
        choices={[
          ['', 'Not read'],
          ...READ_FROM,
          ...(number ? [['number', number[0]] as [string, string]] : []),
        ]}
        bind:value={source.how}
      />
      <SourceFields {label} {series} {pattern} bind:source={draft.command[key]} />
      {#if source.how === 'number'}
        {const read = $derived(key === 'params' ? statedParameters : statedTokens)}
        <Field
          label="{label}: number"
          problem={source.text.trim() ? attempt(() => read(source.text)).problem?.hint : undefined}
          placeholder={number?.[1]}
          bind:value={source.text}
        />
      {/if}
    </div>
  {/each}
  <div class="stack" data-list>
    <NamedSources noun="Source" help="Its validation loss." bind:rows={draft.command.valBySource} />
    <NamedSources noun="Score" help="Higher is better." bind:rows={draft.command.scores} />
    <div class="row" data-adds>
      <AddButton
        quiet
        label="Read a source’s loss"
        onadd={() => draft.command.valBySource.push({ ...NEW_ROW })}
      />
      <AddButton quiet label="Read a task’s score" onadd={() => draft.command.scores.push({ ...NEW_ROW })} />
    </div>
  </div>
  <details open={isOpen}>
    <summary>More about the trainer</summary>
    <div class="stack more">
      <Field
        label="Resuming the trunk"
        placeholder={'--resume {checkpoint}'}
        help="Added to the trunk command when it can go on from a checkpoint."
        bind:value={draft.command.trunkResume}
      />
      <Field
        label="Final checkpoint"
        placeholder={'{out}/last.ckpt'}
        help="Where a decay leaves its model, for the results to name and a stage to start from."
        bind:value={draft.command.finalCheckpoint}
      />
      <Field
        label="A branch’s logs"
        placeholder={'{out}'}
        help={'The folder in which a decay logs its series, if not {out}, such as runs/{tag}.'}
        bind:value={draft.command.logs}
      />
      <Field
        label="A trunk’s logs"
        placeholder={'{out}'}
        help={'The same for a trunk, such as runs/{run}.'}
        bind:value={draft.command.trunkLogs}
      />
    </div>
  </details>
</section>

<style>
  .source {
    display: grid;
    grid-template-columns: 180px repeat(auto-fit, minmax(140px, 1fr));
    gap: var(--space-2) var(--space-4);
  }
  .more {
    margin-top: var(--space-3);
  }
</style>
