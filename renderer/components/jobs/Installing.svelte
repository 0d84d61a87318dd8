<!-- The progress of what comes before a job starts: installing the runtime, or polling servers. -->
<script lang="ts">
  import type { StartProgress } from '../../lib/logins.svelte.ts';
  import Working from '../Working.svelte';

  let { progress, oncancel }: { progress: StartProgress; oncancel: () => void } = $props();
</script>

{#if 'status' in progress}
  <Working text={progress.status} {oncancel} />
{:else}
  <Working
    text={progress.text}
    detail={progress.detail}
    fraction={(progress.step - 1 + (progress.fraction ?? 0.5)) / progress.steps}
    {oncancel}
  />
{/if}
