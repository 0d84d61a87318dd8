<!-- What the disk is used for, and what can go. -->
<script lang="ts">
  import { formatBytes, formatList, plural } from '../../../core/system/units.ts';
  import {
    CLEANUP_KIND_NAMES,
    CLEANUP_KINDS,
    type CleanupKind,
  } from '../../../core/workspace/cleanup-kinds.ts';
  import Dialog from '../../components/Dialog.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import ProgressBar from '../../components/ProgressBar.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';

  const cleaning = new Task<number>();
  const measuring = live(
    () => cleaning.busy,
    (signal) => call('workspace.disk', {}, { signal }),
    0,
  );
  const usage = $derived(measuring.result);
  const problem = $derived(cleaning.problem ?? measuring.problem);
  let asked = $state<CleanupKind | 'missing'>();
  let kept = $state<string[]>([]);

  function clean(kind: CleanupKind) {
    asked = undefined;
    kept = [];
    const emit = (note: string) => void kept.push(note);
    void cleaning.run(() => call('workspace.clean', { kinds: [kind] }, { emit }));
  }

  function forgetMissing() {
    asked = undefined;
    void cleaning.run(() => call('workspace.forgetMissing', {}).then(() => 0));
  }
</script>

<section class="panel stack">
  <div class="row">
    <h2 class="grow">Disk</h2>
    <span class="muted" role="status">
      {cleaning.result ? `Freed ${formatBytes(cleaning.result)}. ` : ''}{usage
        ? `${formatBytes(usage.free)} free`
        : ''}
    </span>
  </div>
  {#if problem}<Notice {problem} />{/if}
  {#if usage}
    {const most = $derived(Math.max(1, ...Object.values(usage.used)))}
    <table aria-label="Disk use">
      <tbody>
        {#each Object.entries(usage.used) as [what, bytes] (what)}
          <tr>
            <td class="what">{what}</td>
            <td><div class="bar" style:width="{(100 * bytes) / most}%"></div></td>
            <td class="numeric size">{formatBytes(bytes)}</td>
          </tr>
        {/each}
      </tbody>
    </table>
    <p class="muted small">
      The native runtimes, which serve every workspace, take {formatBytes(usage.runtimes)} more.
    </p>
    <h2>Clean-up</h2>
    <Notes notes={[...new Set([...kept, ...usage.notes])]} />
    {#if usage.missing.length > 0}
      <div class="row">
        <p class="grow">
          {plural(usage.missing.length, 'folder')} of runs or sweeps cannot be found
        </p>
        <button disabled={cleaning.busy} onclick={() => (asked = 'missing')}>Forget missing runs</button>
      </div>
    {/if}
    {#each CLEANUP_KIND_NAMES as kind (kind)}
      {const { label, help } = CLEANUP_KINDS[kind]}
      <div class="row">
        <p class="grow">{label}<br /><span class="muted small">{help}</span></p>
        <span class="numeric size figures">{formatBytes(usage.spare[kind])}</span>
        <button
          aria-label="Delete: {label}"
          disabled={!usage.spare[kind] || cleaning.busy}
          onclick={() => (asked = kind)}
        >
          Delete
        </button>
      </div>
    {/each}
  {:else if !problem}
    <ProgressBar label="Measuring" />
  {/if}
</section>
{#if asked === 'missing' && usage}
  <Dialog
    title="Forget missing runs?"
    confirm="Forget"
    onconfirm={forgetMissing}
    onclose={() => (asked = undefined)}
  >
    <p>{formatList(usage.missing)}</p>
    <p>
      The workspace stops listing them, and a clean-up may then remove the tokenized text and the uploads that
      they need. If they are on a drive that is not mounted, mount it instead.
    </p>
  </Dialog>
{:else if asked && asked !== 'missing' && usage}
  {const kind = $derived(asked)}
  <Dialog
    title="{CLEANUP_KINDS[kind].label}: delete {formatBytes(usage.spare[kind])}?"
    confirm="Delete"
    onconfirm={() => clean(kind)}
    onclose={() => (asked = undefined)}
  >
    <p>{CLEANUP_KINDS[kind].help}</p>
  </Dialog>
{/if}

<style>
  .what {
    width: 200px;
  }
  .size {
    flex: none;
    width: 80px;
    padding-right: 0;
  }
  .bar {
    height: 8px;
    border-radius: 2px;
    background: var(--series-0);
  }
</style>
