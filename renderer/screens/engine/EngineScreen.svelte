<!-- Shows which engines and devices work here, and installs the runtimes that are missing. -->
<script lang="ts">
  import CircleCheck from '@lucide/svelte/icons/circle-check';
  import CircleMinus from '@lucide/svelte/icons/circle-minus';
  import RefreshCw from '@lucide/svelte/icons/refresh-cw';
  import type { Availability } from '../../../core/engines/doctor.ts';
  import { ENGINE_LABELS, ENGINE_NAMES } from '../../../core/engines/interface/names.ts';
  import type { RuntimeVariant } from '../../../core/engines/runtime/runtime.ts';
  import { formatCpu } from '../../../core/system/units.ts';
  import Notice from '../../components/Notice.svelte';
  import ProgressBar from '../../components/ProgressBar.svelte';
  import Installing from '../../components/jobs/Installing.svelte';
  import MicromambaConsent from '../../components/jobs/MicromambaConsent.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import TimingPanel from './TimingPanel.svelte';
  import { installing } from './install.svelte.ts';

  let checks = $state(0);
  let agreed = $state(true);
  const doctor = live(
    () => [checks, installing.result],
    // It lists the adapters anew, which may change what a run would get.
    (signal) => call('engines.doctor', {}, { signal }).finally(() => void workspace.refreshForecast()),
    0,
  );
  const report = $derived(doctor.result);
  const rows = $derived<[string, Availability][]>(
    report
      ? [
          ...ENGINE_NAMES.map((name): [string, Availability] => [ENGINE_LABELS[name], report.engines[name]]),
          ['GPU', report.devices.gpu],
          ['CPU', { available: true, detail: formatCpu(report.devices.cpu), remedy: null, install: null }],
        ]
      : [],
  );
  /** Several rows may lack the same runtime. The first of them offers to install it. */
  const offeredBy = (variant: RuntimeVariant) => rows.find(([, { install }]) => install === variant)?.[0];
  const offersInstall = $derived(rows.some(([, { install }]) => install));

  async function install(variant: RuntimeVariant) {
    const downloadMicromamba = agreed && !report?.conda_found;
    await installing.run((context) => call('engines.install', { variant, downloadMicromamba }, context));
  }
</script>

{#snippet finding(name: string, { available, detail, remedy, install: variant }: Availability)}
  <li class="row" data-testid={name}>
    <span class={['mark', { available }]}>
      {#if available}<CircleCheck size={18} />{:else}<CircleMinus size={18} />{/if}
    </span>
    <div class="grow">
      <h2>{name}<span class="unseen">: {available ? 'available' : 'not available'}</span></h2>
      <p>{detail}</p>
      {#if variant && offeredBy(variant) !== name}
        <p class="muted">The install under “{offeredBy(variant)}” covers this too.</p>
      {:else if remedy && !variant}
        <p class="muted">{remedy}</p>
      {/if}
    </div>
    {#if variant && offeredBy(variant) === name}
      <button class="primary" disabled={installing.busy} onclick={() => install(variant)}>
        Install{variant === 'cpu' ? '' : ' with CUDA'}
      </button>
    {/if}
  </li>
{/snippet}

<div class="screen narrow">
  <header class="row">
    <h1 class="grow">Engine</h1>
    <button disabled={doctor.busy} onclick={() => checks++}><RefreshCw size={14} />Check again</button>
  </header>
  {#if installing.event}
    <div class="panel"><Installing progress={installing.event} oncancel={() => installing.reset()} /></div>
  {:else if installing.problem}
    <Notice problem={installing.problem} />
  {/if}
  {#if report}
    {#if offersInstall && !report.conda_found}<Notice><MicromambaConsent bind:agreed /></Notice>{/if}
    <ul class="panel">
      {#each rows as [name, row] (name)}{@render finding(name, row)}{/each}
    </ul>
    <TimingPanel />
    <dl class="panel">
      <dt class="muted">Workspace</dt>
      <dd>{report.workspace}</dd>
      <dt class="muted">Runtimes</dt>
      <dd>{report.runtime_folder}</dd>
      <dt class="muted">Version</dt>
      <dd>{report.version}</dd>
      <dt class="muted">In a terminal</dt>
      <dd><code>anneal doctor</code> and <code>anneal runtime install</code></dd>
    </dl>
  {:else if doctor.problem}
    <Notice problem={doctor.problem} />
  {:else}
    <div class="panel stack">
      <p class="muted">Trying each engine</p>
      <ProgressBar label="Trying each engine" />
    </div>
  {/if}
</div>

<style>
  ul {
    padding-block: 0;
  }
  li {
    gap: var(--space-3);
    padding: var(--space-4) 0;
  }
  li + li {
    border-top: 1px solid var(--line);
  }
  .mark {
    display: flex;
    align-self: start;
    color: var(--muted);
  }
  .available {
    color: var(--good);
  }
  dl {
    display: grid;
    grid-template-columns: auto 1fr;
    gap: var(--space-2) var(--space-5);
    overflow-wrap: anywhere;
  }
  dt {
    white-space: nowrap;
  }
</style>
