<!-- One GPU: its state and why, its memory, its recent utilization, and who is on it. -->
<script lang="ts">
  import CircleCheck from '@lucide/svelte/icons/circle-check';
  import CircleDot from '@lucide/svelte/icons/circle-dot';
  import CircleQuestion from '@lucide/svelte/icons/circle-question-mark';
  import Users from '@lucide/svelte/icons/users';
  import { gpusOf } from '../../../core/jobs/store/job-state.ts';
  import {
    formatAge,
    formatMib,
    ownerOf,
    USE_PATTERN_LABELS,
    type GpuView,
  } from '../../../core/servers/probe/status.ts';
  import { MISSING } from '../../../core/system/units.ts';
  import type { RunRow } from '../../../core/train/catalog.ts';
  import { routes } from '../../lib/router.svelte.ts';
  import Sparkline from './Sparkline.svelte';

  const ICONS = { unused: CircleCheck, shared: Users, busy: CircleDot, unknown: CircleQuestion };
  const MOST_PROCESSES = 4;

  interface Props {
    gpu: GpuView;
    /** The job of this workspace that runs on it. */
    job?: RunRow;
    history: number[];
    picked: boolean;
  }
  let { gpu, job, history, picked }: Props = $props();
  const jobGpus = $derived(gpusOf(job?.remote ?? null));
  const { memory_used_mib: used, memory_total_mib: total, utilization_percent: utilization } = $derived(gpu);
  const processes = $derived(
    (gpu.processes ?? []).toSorted(
      (a, b) => Number(b.yours) - Number(a.yours) || (b.memory_mib ?? 0) - (a.memory_mib ?? 0),
    ),
  );
  const Icon = $derived(ICONS[gpu.state]);
</script>

<li class={['panel', 'stack', 'figures', { picked }]} aria-label="GPU {gpu.index}">
  <div>
    <div class="row">
      <h3>GPU {gpu.index}</h3>
      {#if picked}<span class="pick small">Best pick</span>{/if}
      <span class="row state {gpu.state}" data-testid="state"><Icon size={14} />{gpu.state}</span>
    </div>
    <p class="muted small truncate" title={gpu.name}>{gpu.name ?? MISSING}</p>
  </div>
  <div>
    <p class="row small"><span class="grow muted">Memory</span>{formatMib(used)} of {formatMib(total)}</p>
    <div class="memory">
      <div style:width="{used && total ? Math.min(100, (100 * used) / total) : 0}%"></div>
    </div>
  </div>
  <div>
    <p class="row small">
      <span class="grow muted">Utilization</span>
      {utilization === null ? MISSING : `${utilization} %`}{gpu.pattern
        ? `, ${USE_PATTERN_LABELS[gpu.pattern]}`
        : ''}
    </p>
    <Sparkline samples={history} />
  </div>
  {#if processes.length > 0 || gpu.slices?.length}
    <div class="small">
      {#each processes.slice(0, MOST_PROCESSES) as process, at (at)}
        {const sm = $derived(
          process.peak_sm_percent === null ? '' : `, up to ${process.peak_sm_percent} % of the SMs`,
        )}
        <p class="row" title="{process.command ?? 'Process'} {process.pid}{sm}">
          <span class={['grow', 'truncate', { you: process.yours }]}>
            {ownerOf(process)} <span class="muted">{process.command}</span>
          </span>
          {#if process.age_sec !== null}<span class="muted">{formatAge(process.age_sec)}</span>{/if}
          {formatMib(process.memory_mib)}
        </p>
      {/each}
      {#if processes.length > MOST_PROCESSES}<p class="muted">
          and {processes.length - MOST_PROCESSES} more
        </p>{/if}
      {#if gpu.slices?.length}<p>Slices: {gpu.slices.map(({ profile }) => profile).join(', ')}</p>{/if}
    </div>
  {/if}
  {#if job}
    <p class="row small" data-testid="job">
      <a class="grow truncate" href={routes.run(job.id)} title={job.name}>{job.name}</a>
      {#if jobGpus.length > 1}<span class="muted">
          {jobGpus.indexOf(gpu.index) + 1} of {jobGpus.length}
        </span>{/if}
    </p>
  {/if}
  <p class="muted small reason">{gpu.reason}</p>
</li>

<style>
  li {
    gap: var(--space-2);
    padding: var(--space-3);
  }
  .picked {
    border-color: var(--accent);
    box-shadow: 0 0 0 1px var(--accent);
  }
  .pick {
    padding: 0 6px;
    border-radius: var(--radius);
    background: var(--accent-wash);
    color: var(--accent);
    font-weight: 540;
  }
  .state {
    gap: 5px;
    margin-left: auto;
    font-weight: 540;
    text-transform: capitalize;
  }
  .unused {
    color: var(--good);
  }
  .busy {
    color: var(--muted);
  }
  .unknown {
    color: var(--bad);
  }
  .memory {
    height: 6px;
    margin-top: 3px;
    overflow: hidden;
    border-radius: 3px;
    background: var(--sunken);
  }
  .memory div {
    height: 100%;
    background: var(--series-0);
  }
  .you {
    color: var(--accent);
    font-weight: 620;
  }
  .you span {
    font-weight: normal;
  }
  .reason {
    margin-top: auto;
    overflow-wrap: anywhere;
  }
</style>
