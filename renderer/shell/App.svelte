<!-- The window: the sidebar, the screen that the route names, and the status bar. -->
<script lang="ts">
  import { isWeightJob } from '../../core/weights/job-kinds.ts';
  import Notice from '../components/Notice.svelte';
  import LoginDialog from '../components/remote/LoginDialog.svelte';
  import { router } from '../lib/router.svelte.ts';
  import { workspace } from '../lib/workspace.svelte.ts';
  import BenchmarksScreen from '../screens/benchmarks/BenchmarksScreen.svelte';
  import EngineScreen from '../screens/engine/EngineScreen.svelte';
  import FitScreen from '../screens/fit/FitScreen.svelte';
  import LaunchScreen from '../screens/launch/LaunchScreen.svelte';
  import NewRunScreen from '../screens/new-run/NewRunScreen.svelte';
  import NewSweepScreen from '../screens/new-sweep/NewSweepScreen.svelte';
  import PlaygroundScreen from '../screens/playground/PlaygroundScreen.svelte';
  import RunScreen from '../screens/run/RunScreen.svelte';
  import RunsScreen from '../screens/runs/RunsScreen.svelte';
  import ServersScreen from '../screens/servers/ServersScreen.svelte';
  import SettingsScreen from '../screens/settings/SettingsScreen.svelte';
  import SweepScreen from '../screens/sweep/SweepScreen.svelte';
  import SweepsScreen from '../screens/sweeps/SweepsScreen.svelte';
  import WeightsScreen from '../screens/weights/WeightsScreen.svelte';
  import WeightJobScreen from '../screens/weights/job/WeightJobScreen.svelte';
  import DropTarget from './DropTarget.svelte';
  import ImportDialog from './ImportDialog.svelte';
  import Reconnect from './Reconnect.svelte';
  import ReplaceDialog from './ReplaceDialog.svelte';
  import Shortcuts from './Shortcuts.svelte';
  import Sidebar from './Sidebar.svelte';
  import StatusBar from './StatusBar.svelte';
  import { activity } from './activity.svelte.ts';
  import { importing } from './importing.svelte.ts';

  const { section, argument, detail } = $derived(router.current);
  let main: HTMLElement;
  activity.follow();

  // A new screen starts at its top, and the keyboard starts in it.
  $effect(() => {
    void [section, argument];
    main.scrollTo(0, 0);
    if (!main.contains(document.activeElement)) main.focus();
  });
</script>

<div class="app">
  <Sidebar />
  <main bind:this={main} tabindex="-1">
    {#if workspace.problem}
      <div class="lost"><Reconnect problem={workspace.problem} /></div>
    {/if}
    {#if workspace.leftBehind.length > 0}
      <div class="lost">
        <Notice>
          <p>{workspace.leftBehind.join(' ')}</p>
          <button onclick={() => (workspace.leftBehind = [])}>Dismiss</button>
        </Notice>
      </div>
    {/if}
    {#if section === 'playground'}
      <PlaygroundScreen checkpoint={argument} tab={detail} />
    {:else if section === 'sweeps'}
      {#if argument === 'new'}
        <NewSweepScreen />
      {:else if argument === 'fit'}
        <FitScreen file={detail} />
      {:else if argument}
        {#key argument}<SweepScreen id={argument} />{/key}
      {:else}
        <SweepsScreen />
      {/if}
    {:else if section === 'servers'}
      {#if argument === 'launch'}<LaunchScreen />{:else}<ServersScreen />{/if}
    {:else if section === 'weights'}
      <WeightsScreen path={argument} tab={detail} />
    {:else if section === 'benchmarks'}
      <BenchmarksScreen name={argument} tab={detail} />
    {:else if section === 'settings'}
      <SettingsScreen />
    {:else if section === 'engine'}
      <EngineScreen />
    {:else if argument === 'new'}
      <NewRunScreen />
    {:else if argument}
      {const job = $derived(workspace.runs.get(argument))}
      {#key argument}
        {#if job && isWeightJob(job)}<WeightJobScreen {job} />{:else}<RunScreen id={argument} />{/if}
      {/key}
    {:else}
      <RunsScreen />
    {/if}
  </main>
  <StatusBar />
</div>
<DropTarget />
{#if importing.isChoosing}<ImportDialog />{/if}
<LoginDialog />
<ReplaceDialog />
<Shortcuts />

<style>
  .app {
    display: grid;
    grid-template: minmax(0, 1fr) auto / 168px minmax(0, 1fr);
    height: 100vh;
  }
  @media (width < 1000px) {
    .app {
      grid-template-columns: auto minmax(0, 1fr);
    }
  }
  main {
    position: relative;
    overflow: auto;
    outline: none;
  }
  .lost {
    position: sticky;
    top: 0;
    z-index: 2;
    padding: var(--space-3) var(--space-5) 0;
  }
  .lost button {
    margin-top: var(--space-2);
  }
</style>
