<!-- `anneal launch` as a form. -->
<script lang="ts">
  import Play from '@lucide/svelte/icons/play';
  import { launchArguments } from '../../../core/launch/spec/where-flags.ts';
  import { shellLine } from '../../../core/train/settings/command-line.ts';
  import CommandLine from '../../components/CommandLine.svelte';
  import Field from '../../components/Field.svelte';
  import Notice from '../../components/Notice.svelte';
  import PickButton from '../../components/files/PickButton.svelte';
  import Installing from '../../components/jobs/Installing.svelte';
  import WhereSection from '../../components/remote/WhereSection.svelte';
  import { call } from '../../lib/api.ts';
  import { attended } from '../../lib/logins.svelte.ts';
  import { router, routes } from '../../lib/router.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import { launchDraft as draft } from './launch-draft.svelte.ts';

  const { request, starting } = $derived(draft);
  const { problem } = $derived(draft.words);

  const launch = () =>
    starting.run(async (context) => {
      if (!request) return;
      const { id } = await call('launches.start', { ...request, attended: true }, attended(context));
      await workspace.refreshRun(id);
      if (location.hash === routes.launch) router.go(routes.run(id));
    });
</script>

<div class="screen narrow">
  <h1>Launch a command</h1>
  <div class="stack">
    <section class="panel stack">
      <Field
        label="Command"
        rows={3}
        placeholder="python train.py --epochs 10"
        help="Bash runs it on the server. It sees only its own GPUs, and what it writes to $ANNEAL_OUT can be pulled."
        problem={problem && `${problem.message} ${problem.hint}`}
        bind:value={draft.command}
      />
      <div class="pair">
        <Field
          label="Name"
          placeholder={draft.defaultName}
          help="It also names the tmux session."
          bind:value={draft.name}
        />
        <Field
          label="Folder on the server"
          placeholder={draft.sync.trim() ? 'A new one for this job' : '~'}
          help="Where the command runs."
          bind:value={draft.dir}
        />
        <Field
          label="Log folder"
          placeholder="Only $ANNEAL_OUT"
          help="Where it writes TensorBoard, Lightning or transformers logs."
          bind:value={draft.logs}
        />
      </div>
      <div class="row code">
        <div class="grow">
          <Field
            label="Code to upload"
            placeholder="None"
            help="A folder on this machine, copied to where the command runs. What git ignores stays here."
            bind:value={draft.sync}
          />
        </div>
        <PickButton
          kind="folder"
          label="Choose"
          near={draft.sync}
          onpick={([folder]) => (draft.sync = folder)}
        />
      </div>
    </section>
    <WhereSection form={draft.where} kind="command" hasSeveralGpus={draft.gpuCount.value !== undefined}>
      {#snippet fields(mayUseSlurm)}
        <Field
          label="Number of GPUs"
          placeholder="1"
          help={draft.nodeCount.value ? 'On each node.' : 'On one machine, all or none.'}
          problem={draft.gpuCount.problem}
          bind:value={draft.gpus}
        />
        {#if mayUseSlurm || draft.nodes}
          <Field
            label="Nodes"
            placeholder="1"
            help="More than one needs Slurm."
            problem={draft.nodeCount.problem}
            bind:value={draft.nodes}
          />
        {/if}
      {/snippet}
    </WhereSection>
    {#if starting.event}
      <Installing progress={starting.event} oncancel={() => starting.reset()} />
    {:else}
      {#if starting.problem}<Notice problem={starting.problem} />{/if}
      <div>
        <button class="primary" disabled={!request || starting.busy} onclick={launch}>
          <Play size={15} />Launch
        </button>
      </div>
    {/if}
    {#if request}
      <details>
        <summary>Show the command</summary><CommandLine command={shellLine(launchArguments(request))} />
      </details>
    {/if}
  </div>
</div>

<style>
  .code {
    align-items: center;
  }
</style>
