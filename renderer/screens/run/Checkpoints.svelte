<!-- A run's checkpoints, and what can be done with each. -->
<script lang="ts">
  import FastForward from '@lucide/svelte/icons/fast-forward';
  import GitBranch from '@lucide/svelte/icons/git-branch';
  import Grid from '@lucide/svelte/icons/grid-3x3';
  import PenLine from '@lucide/svelte/icons/pen-line';
  import { formatInteger, formatLoss } from '../../../core/system/units.ts';
  import type { CheckpointRow, RunRow } from '../../../core/train/catalog.ts';
  import type { TrainTask } from '../../../core/train/run/files.ts';
  import CopyButton from '../../components/CopyButton.svelte';
  import ExportButton from '../../components/models/ExportButton.svelte';
  import { router, routes } from '../../lib/router.svelte.ts';
  import { draft } from '../new-run/draft.svelte.ts';
  import { branchOff } from '../new-sweep/open-form.svelte.ts';

  let { run, task, checkpoints }: { run: RunRow; task: TrainTask; checkpoints: CheckpointRow[] } = $props();
</script>

<section class="panel stack">
  <h2>Checkpoints</h2>
  {#if checkpoints.length > 0}
    <div class="scroll">
      <table>
        <thead><tr><th>Step</th><th>Val. loss</th><th><span class="unseen">Actions</span></th></tr></thead>
        <tbody>
          {#each checkpoints as { step, folder, valLoss, best } (step)}
            <tr>
              <td>{formatInteger(step)}</td>
              <td>
                {formatLoss(valLoss)}{#if best}<span class="best small">best</span>{/if}
              </td>
              <td class="actions">
                <button
                  class="quiet"
                  aria-label="Sample from step {step}"
                  title="Sample"
                  onclick={() => router.go(routes.playgroundOn(folder))}
                >
                  <PenLine size={14} />
                </button>
                <button
                  class="quiet"
                  aria-label="Continue from step {step}"
                  title="Continue from here"
                  onclick={() => draft.openContinuation(run, task, folder)}
                >
                  <FastForward size={14} />
                </button>
                <button
                  class="quiet"
                  aria-label="Branch decays off step {step}"
                  title="Branch decays off here"
                  onclick={() => branchOff(run, task, { folder, step })}
                >
                  <GitBranch size={14} />
                </button>
                <button
                  class="quiet"
                  aria-label="Weights of step {step}"
                  title="Open in the weight lab"
                  onclick={() => router.go(routes.weightsOn(folder))}
                >
                  <Grid size={14} />
                </button>
                <ExportButton checkpoint={folder} label="Export step {step}" />
                <CopyButton text={folder} label="Copy the path of step {step}" />
              </td>
            </tr>
          {/each}
        </tbody>
      </table>
    </div>
  {:else}
    <p class="muted">None yet.</p>
  {/if}
</section>

<style>
  .scroll {
    position: relative;
    max-height: 300px;
    overflow: auto;
  }
  td {
    padding-right: var(--space-1);
    white-space: nowrap;
  }
  .best {
    margin-left: 6px;
    color: var(--good);
    font-weight: 560;
  }
  .actions {
    display: flex;
    flex-wrap: wrap;
    justify-content: end;
    padding-right: 0;
  }
</style>
