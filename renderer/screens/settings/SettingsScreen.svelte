<!-- `anneal settings` and `anneal disk`, in the window. -->
<script lang="ts">
  import type { WorkspaceSettings } from '../../../core/api/features/workspace.ts';
  import type { Preferences } from '../../../core/preferences/store.ts';
  import CopyButton from '../../components/CopyButton.svelte';
  import Field from '../../components/Field.svelte';
  import Notice from '../../components/Notice.svelte';
  import PickButton from '../../components/files/PickButton.svelte';
  import { call, desktop } from '../../lib/api.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import DiskPanel from './DiskPanel.svelte';

  const COMPUTE: [Preferences['compute'], string][] = [
    ['auto', 'The best there is: a GPU, else the CPU'],
    ['cpu', 'The CPU, never a GPU'],
    ['portable', 'The portable engine, which installs nothing'],
  ];

  /** The terminal may have set any number. */
  const idleChoices = (current: number): [string, string][] =>
    [0, 2, 5, 10, 30, 60, current]
      .filter((minutes, at, all) => all.indexOf(minutes) === at)
      .sort((a, b) => a - b)
      .map((minutes) => [String(minutes), minutes ? `For ${minutes} min` : 'Never']);

  const changing = new Task<WorkspaceSettings>();
  let settings = $state.raw<WorkspaceSettings>();
  let permission = $state(window.Notification?.permission);

  async function change(changes: Partial<Preferences> & { workspace?: string }) {
    settings = (await changing.run(() => call('workspace.settings', changes))) ?? settings;
    if (changes.compute) await workspace.refreshForecast();
  }
  void change({});
</script>

<div class="screen narrow">
  <header class="row"><h1>Settings</h1></header>
  {#if changing.problem}<Notice problem={changing.problem} />{/if}
  {#if settings}
    <section class="panel stack">
      <h2>Workspace</h2>
      <div class="row">
        <span class="grow path">{settings.workspace}</span>
        <CopyButton text={settings.workspace} label="Copy the workspace's path" />
        {#if !settings.workspace_fixed}
          <PickButton
            kind="folder"
            label="Choose another"
            near={settings.workspace}
            onpick={([folder]) => change({ workspace: folder })}
          />
        {/if}
      </div>
      {#if settings.next_workspace}
        <Notice>Anneal opens {settings.next_workspace} from its next start. What is here stays here.</Notice>
      {:else}
        <p class="muted small">
          It holds your runs, sweeps, tables and these settings.{settings.workspace_fixed
            ? ' ANNEAL_HOME names it.'
            : ''}
        </p>
      {/if}
    </section>
    <section class="panel stack">
      <h2>Jobs</h2>
      <Field
        label="Engine"
        help="For jobs on this machine that leave their engine and device at auto."
        choices={COMPUTE}
        bind:value={
          () => settings?.compute ?? '', (compute) => change({ compute: compute as Preferences['compute'] })
        }
      />
      <label class="row">
        <input
          type="checkbox"
          bind:checked={() => settings?.keepAwake, (keepAwake) => change({ keepAwake })}
        />
        Keep this machine awake while a job runs on it
      </label>
      <label class="row">
        <input type="checkbox" bind:checked={() => settings?.notify, (notify) => change({ notify })} />
        Notify me when a job ends or gets an alert while the window is in the background
      </label>
      {#if settings.notify && desktop && navigator.userAgent.includes('Macintosh')}
        <p class="muted small">
          The icon bounces in the Dock. macOS also shows a notification, but only if this copy of Anneal is
          signed.
        </p>
      {:else if settings.notify && permission === 'default'}
        <div class="row">
          <button onclick={async () => (permission = await Notification.requestPermission())}>
            Allow notifications in this browser
          </button>
        </div>
      {:else if settings.notify && permission !== 'granted'}
        <p class="muted small">This browser blocks notifications from this address.</p>
      {/if}
      <Field
        label="Alert when a job's GPU is idle"
        help="A job also gets an alert when its loss becomes NaN or infinite."
        choices={idleChoices(settings.idleMinutes)}
        bind:value={
          () => String(settings?.idleMinutes), (minutes) => change({ idleMinutes: Number(minutes) })
        }
      />
    </section>
    <DiskPanel />
    <p class="muted small">
      In a terminal, these are <code>anneal settings</code> and <code>anneal disk</code>. Press ? for the
      shortcuts.
    </p>
  {/if}
</div>

<style>
  .path {
    overflow-wrap: anywhere;
  }
</style>
