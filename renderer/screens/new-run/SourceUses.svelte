<!-- How much a run takes from each source of its text. -->
<script lang="ts">
  import { formatCompact, formatShare } from '../../../core/system/units.ts';
  import { formatEpochs, MAX_SHOWN_SOURCES, type SourceUse } from '../../../core/train/run/mixture.ts';

  /** `about` goes before a figure that is an estimate. */
  let { uses, about }: { uses: SourceUse[]; about: string } = $props();
</script>

<table aria-label="Sources" class="small">
  <thead>
    <tr><th>Source</th><th>Tokens</th><th>Share</th><th>Seen</th><th>Epochs</th></tr>
  </thead>
  <tbody>
    {#each uses.slice(0, MAX_SHOWN_SOURCES) as { name, tokens, share, tokensSeen, epochs } (name)}
      <tr>
        <td>{name}</td>
        <td>{about}{formatCompact(tokens)}</td>
        <td>{formatShare(share)}</td>
        <td>{formatCompact(tokensSeen)}</td>
        <td>{about}{formatEpochs(epochs)}</td>
      </tr>
    {/each}
    {#if uses.length > MAX_SHOWN_SOURCES}<tr>
        <td colspan="5" class="muted">and {uses.length - MAX_SHOWN_SOURCES} more</td>
      </tr>{/if}
  </tbody>
</table>

<style>
  td:first-child {
    width: 100%;
    overflow-wrap: anywhere;
  }
  :is(th, td) {
    padding-right: var(--space-2);
  }
  :is(th, td):last-child {
    padding-right: 0;
  }
  :is(th, td):not(:first-child) {
    text-align: right;
    white-space: nowrap;
  }
</style>
