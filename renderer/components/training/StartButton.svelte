<!-- Starts what a form describes, installing the runtime first where that is needed. -->
<script lang="ts">
  import Play from '@lucide/svelte/icons/play';
  import type { EnginePreview } from '../../../core/engines/select.ts';
  import type { CallContext } from '../../../core/rpc/protocol.ts';
  import type { RunRequest } from '../../../core/train/settings/schema.ts';
  import type { StartEvent } from '../../../core/train/submit.ts';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { attended, type StartProgress } from '../../lib/logins.svelte.ts';
  import type { Task } from '../../lib/task.svelte.ts';
  import Notes from '../Notes.svelte';
  import Notice from '../Notice.svelte';
  import Installing from '../jobs/Installing.svelte';
  import MicromambaConsent from '../jobs/MicromambaConsent.svelte';

  interface Props {
    starting: Task<void, StartProgress>;
    /** Absent while the form cannot start. */
    forecast: EnginePreview | undefined;
    request: Pick<RunRequest, 'data' | 'valData' | 'where'> | undefined;
    /** `consent` is what the user has agreed to by the click, and goes into the call's input. */
    start: (
      consent: Pick<RunRequest, 'where'> & { downloadMicromamba: boolean; attended: true },
      context: CallContext<StartEvent>,
    ) => Promise<void>;
  }
  let { starting, forecast, request, start }: Props = $props();
  let agreed = $state(true);

  const copy = $derived(
    request?.where && request.data.length > 0
      ? { data: [...request.data, ...(request.valData ?? [])], where: request.where }
      : undefined,
  );
  const copying = live(
    () => copy,
    async (signal) =>
      copy && { of: JSON.stringify(copy), to: await call('launches.unagreed', copy, { signal }) },
    100,
  );
  // A click agrees only to what the notice says just then.
  const unagreed = $derived(copy && copying.result?.of === JSON.stringify(copy) ? copying.result.to : []);

  const begin = () =>
    starting.run((context) => {
      const where = request?.where && { ...request.where, upload: unagreed.length > 0 || undefined };
      const downloadMicromamba = agreed && !!forecast?.needsMicromamba;
      return start({ where, downloadMicromamba, attended: true }, attended(context));
    });
</script>

<Notes notes={forecast?.notes ?? []} />
{#if forecast?.install}
  <Notice>
    Starting installs {forecast.install.label} first, once: {forecast.install.size}, and no root.
    {#if forecast.needsMicromamba}<MicromambaConsent bind:agreed />{/if}
  </Notice>
{/if}
{#if forecast && unagreed.length > 0}<Notice>
    Launching copies the text to {unagreed.join(' or ')}.
  </Notice>{/if}
{#if starting.event}
  <Installing progress={starting.event} oncancel={() => starting.reset()} />
{:else}
  {#if starting.problem && !starting.busy && forecast}<Notice problem={starting.problem} />{/if}
  <button class="primary" disabled={!forecast || starting.busy} onclick={begin}>
    <Play size={15} />{!request?.where ? 'Start' : unagreed.length > 0 ? 'Copy and launch' : 'Launch'}
  </button>
{/if}

<style>
  button {
    height: 36px;
  }
</style>
