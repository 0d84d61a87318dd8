<!-- Says that the host is lost, and goes back to it, or says why this page cannot. -->
<script lang="ts">
  import type { Problem } from '../../core/system/errors.ts';
  import Notice from '../components/Notice.svelte';
  import { desktop, serverPath } from '../lib/api.ts';

  let { problem }: { problem: Problem } = $props();

  const NO_ANSWER = {
    message: 'Anneal does not answer at this address.',
    hint: 'If it runs on another machine, open the ssh tunnel again, and reconnect. If it has ended, run `anneal serve`, and open the new address that it prints. Runs go on without it.',
  };
  const RESTARTED = {
    message: 'Anneal has been started again, and this page’s address is no longer valid.',
    hint: 'Open the new address that `anneal serve` printed. Each start has a secret token of its own.',
  };
  let obstacle = $state.raw<Pick<Problem, 'message' | 'hint'>>();

  /** A reload that fails would leave an error page in the place of this one, so the host is asked first. */
  async function reconnect() {
    const answer = desktop ? undefined : await fetch(`${serverPath}/`, { method: 'HEAD' }).catch(() => null);
    if (desktop || answer?.ok) location.reload();
    else obstacle = answer?.status === 401 ? RESTARTED : NO_ANSWER;
  }
</script>

<Notice problem={obstacle ?? problem}>
  <button onclick={reconnect}>Reconnect</button>
</Notice>

<style>
  button {
    margin-top: var(--space-2);
  }
</style>
