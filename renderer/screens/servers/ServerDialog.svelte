<!-- Adds a server, or edits the one that `replaces` names. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import type { ServerEntry } from '../../../core/servers/config/servers-file.ts';
  import Dialog from '../../components/Dialog.svelte';
  import Field from '../../components/Field.svelte';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { numberProblems, toForm, toWritten, type TextKey, type TickKey } from './server-form.ts';

  let { written, replaces, onclose }: { written: ServerEntry; replaces?: string; onclose: () => void } =
    $props();
  const form = $state(untrack(() => toForm(written)));
  const edited = $derived({ server: toWritten(form, written), replaces });
  const checking = live(
    () => edited,
    (signal) => call('servers.check', edited, { signal }),
    100,
  );
  const problems = $derived({ ...(form.name.trim() ? checking.result : {}), ...numberProblems(form) });
  const saving = new Task<void>();

  async function save() {
    await saving.run((context) => call('servers.save', edited, context));
    if (!saving.problem) onclose();
  }
</script>

{#snippet field(key: TextKey, label: string, help: string, placeholder = '')}
  <Field {label} {help} {placeholder} problem={problems[key]} bind:value={form[key]} />
{/snippet}

{#snippet tick(key: TickKey, label: string)}
  <label class="row"><input type="checkbox" bind:checked={form[key]} />{label}</label>
{/snippet}

<Dialog
  wide
  title={replaces === undefined ? 'Add a server' : `Edit “${replaces}”`}
  confirm={replaces === undefined ? 'Add' : 'Save'}
  disabled={!form.name.trim() || Object.keys(problems).length > 0 || saving.busy}
  onconfirm={save}
  {onclose}
>
  <div class="fields">
    {@render field('name', 'Name', 'What you call it.')}
    {#if !form.local}
      {@render field('host', 'Host', 'An address, or an ssh alias.', form.name)}
      {@render field('user', 'User', 'If not as configured for ssh.')}
    {/if}
  </div>
  <div class="fields">
    {@render field('priority', 'Priority', 'The lowest is picked first.', '1')}
    {@render field('work_dir', 'Work folder', "For jobs' files, on the server.", '~/anneal')}
    {@render field('setup', 'Set-up line', 'Bash that prepares its shell.', 'module load cuda')}
  </div>
  {@render tick('data_ready', "The lab's data is on this server")}
  {@render tick('local', 'It is this machine, and needs no ssh')}
  {@render tick('slurm', 'It is a login node of Slurm')}
  {#if form.slurm}
    <div class="fields">
      {@render field('partition', 'Partition', "If not the cluster's default.")}
      {@render field('account', 'Account', 'If the cluster needs one.')}
      {@render field('time_limit', 'Time limit', 'Such as 4:00:00 or 2-00:00:00.')}
      {@render field('cpus', 'CPUs', 'For each job.')}
      {@render field('gpu_memory_gib', 'GPU memory (GiB)', 'Runs are planned for this.', '16')}
      {@render field('options', 'More sbatch options', "They win over Anneal's.", '--mem=32G')}
    </div>
  {/if}
  {#if !form.local}
    <details open={['port', 'identity_file', 'known_hosts', 'system_ssh'].some((key) => written[key])}>
      <summary>More about the connection</summary>
      <div class="stack more">
        <div class="fields">
          {@render field('port', 'Port', 'If not as configured for ssh.')}
          {@render field('identity_file', 'Key file', 'A private key on this machine.')}
          {@render field('known_hosts', 'Known hosts file', 'Where its host key is kept.')}
        </div>
        {@render tick('system_ssh', "Connect with the system's ssh, for a login that only it can make")}
      </div>
    </details>
  {/if}
  {#if saving.problem}<Notice problem={saving.problem} />{/if}
</Dialog>

<style>
  .fields {
    display: grid;
    grid-template-columns: repeat(3, 1fr);
    gap: var(--space-3);
  }
  .more {
    margin-top: var(--space-3);
  }
</style>
