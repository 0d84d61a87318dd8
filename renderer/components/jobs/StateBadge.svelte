<!-- A job's state, as an icon and a word. -->
<script lang="ts">
  import CircleCheck from '@lucide/svelte/icons/circle-check';
  import CirclePause from '@lucide/svelte/icons/circle-pause';
  import CirclePlay from '@lucide/svelte/icons/circle-play';
  import CircleX from '@lucide/svelte/icons/circle-x';
  import Clock from '@lucide/svelte/icons/clock';
  import TriangleAlert from '@lucide/svelte/icons/triangle-alert';
  import Unplug from '@lucide/svelte/icons/unplug';
  import type { JobState } from '../../../core/jobs/store/job-state.ts';

  let { state, stopping }: { state: JobState; stopping: boolean } = $props();
  const ICONS = {
    queued: Clock,
    running: CirclePlay,
    done: CircleCheck,
    failed: CircleX,
    stopped: CirclePause,
    interrupted: TriangleAlert,
    unreachable: Unplug,
  };
  const Icon = $derived(ICONS[state]);
</script>

<span class="badge {state}" data-testid="state"><Icon size={14} />{stopping ? 'stopping' : state}</span>

<style>
  .badge {
    display: inline-flex;
    flex: none;
    align-items: center;
    gap: 5px;
    color: var(--muted);
    font-weight: 540;
    text-transform: capitalize;
  }
  .running {
    color: var(--accent);
  }
  .done {
    color: var(--good);
  }
  .failed,
  .interrupted {
    color: var(--bad);
  }
</style>
