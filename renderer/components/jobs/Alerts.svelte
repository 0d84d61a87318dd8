<!-- A job's alerts: as sentences on its page, or `compact` in a row of a list. Nothing if it has none. -->
<script lang="ts">
  import TriangleAlert from '@lucide/svelte/icons/triangle-alert';
  import { ALERT_LABELS } from '../../../core/jobs/store/alert-words.ts';
  import type { Alert } from '../../../core/jobs/store/alerts.ts';

  let { alerts, compact = false }: { alerts: Alert[]; compact?: boolean } = $props();
</script>

{#each alerts as { kind, message } (kind)}
  {#if compact}
    <span class="label small" title={message} data-testid="alert">
      <TriangleAlert size={13} />{ALERT_LABELS[kind]}
    </span>
  {:else}
    <div class="sentence" role="status" data-testid="alert">
      <span class="label"><TriangleAlert size={15} />{ALERT_LABELS[kind]}</span>
      <p>{message}</p>
    </div>
  {/if}
{/each}

<style>
  .label {
    display: inline-flex;
    flex: none;
    align-items: center;
    gap: 4px;
    color: var(--bad);
    font-weight: 540;
    white-space: nowrap;
  }
  .sentence {
    display: flex;
    align-items: flex-start;
    gap: var(--space-3);
    padding: var(--space-2) var(--space-3);
    border-radius: var(--radius);
    background: var(--bad-wash);
    overflow-wrap: anywhere;
  }
  .sentence .label {
    gap: var(--space-2);
  }
</style>
