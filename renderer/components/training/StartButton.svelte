<!-- Starts what a form describes, installing the runtime first where that is needed. -->
<script lang="ts">
  import Play from '@lucide/svelte/icons/play';
  import type { InstallProgress } from '../../../core/engine/install.ts';
  import type { EngineForecast } from '../../../core/engine/select.ts';
  import type { CallContext } from '../../../core/rpc/protocol.ts';
  import type { Task } from '../../lib/task.svelte.ts';
  import Installing from '../Installing.svelte';
  import MicromambaConsent from '../MicromambaConsent.svelte';
  import Notice from '../Notice.svelte';

  interface Props {
    starting: Task<void, InstallProgress>;
    /** Absent while the form cannot start. */
    forecast: EngineForecast | undefined;
    start: (downloadMicromamba: boolean, context: CallContext<InstallProgress>) => Promise<void>;
  }
  let { starting, forecast, start }: Props = $props();
  let agreed = $state(true);
</script>

{#if forecast?.needsInstall}
  <Notice>
    Starting installs native TensorFlow first, once: {forecast.gpu ? 'several GB' : 'about 800 MB'}, and no
    root.
    {#if forecast.needsMicromamba}<MicromambaConsent bind:agreed />{/if}
  </Notice>
{/if}
{#if starting.event}
  <Installing progress={starting.event} oncancel={() => starting.reset()} />
{:else}
  {#if starting.problem && !starting.busy && forecast}<Notice problem={starting.problem} />{/if}
  <button
    class="primary"
    disabled={!forecast || starting.busy}
    onclick={() => starting.run((context) => start(agreed && !!forecast?.needsMicromamba, context))}
  >
    <Play size={15} />Start
  </button>
{/if}

<style>
  button {
    height: 36px;
  }
</style>
