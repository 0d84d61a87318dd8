<!-- The settings in which the compared runs differ: for each run or group if they are few, and otherwise all their values. -->
<script lang="ts">
  import { PALETTE_SIZE } from '../../../core/charts/figure.ts';
  import { formatList, MISSING, plural } from '../../../core/system/units.ts';
  import { compareValues } from './columns.ts';
  import { differingSettings, hasSeveralValues, settingLabel, type ListedRun } from './listed-run.ts';
  import type { Subject } from './overlay.ts';
  import Swatch from './Swatch.svelte';

  let { runs, subjects }: { runs: ListedRun[]; subjects: Subject<ListedRun>[] } = $props();

  const FEW_PARTIAL = 6;

  const areFew = $derived(subjects.length <= PALETTE_SIZE);
  // Where a run was imported from always differs, and its name has told it.
  const all = $derived(differingSettings(runs).filter((name) => !name.startsWith('import.')));
  // Between two tools' logs, nearly every setting is one that only some of the runs have.
  const partial = $derived(all.filter((name) => !hasSeveralValues(name, runs)));
  let showsAll = $state(false);
  const folded = $derived(showsAll || partial.length <= FEW_PARTIAL ? [] : partial);
  const names = $derived(all.filter((name) => !folded.includes(name)));

  function valuesOf(name: string, some: ListedRun[]): string {
    const values = [...new Set(some.map(({ settings }) => settings.get(name)))];
    const sorted = values.sort((a, b) => compareValues(a, b, false));
    return formatList(
      sorted.map((value) => (value === undefined ? MISSING : String(value))),
      areFew ? 5 : 12,
    );
  }
</script>

{#if all.length === 0}
  <p class="muted">
    {runs.some(({ task }) => !task)
      ? 'No setting is known to differ between these runs.'
      : 'These runs have the same settings.'}
  </p>
{:else if names.length > 0}
  <table aria-label="Settings that differ">
    <thead>
      <tr>
        <th class="name">What differs</th>
        {#if areFew}
          {#each subjects as { label, colour, runs } (runs[0].id)}
            <th class="truncate" title={label}><Swatch {colour} /> {label}</th>
          {/each}
        {:else}
          <th>Values</th>
        {/if}
      </tr>
    </thead>
    <tbody>
      {#each names as name (name)}
        <tr>
          <th scope="row">{settingLabel(name, runs)}</th>
          {#each areFew ? subjects : [{ runs }] as subject, at (at)}<td>
              {valuesOf(name, subject.runs)}
            </td>{/each}
        </tr>
      {/each}
    </tbody>
  </table>
{/if}
{#if folded.length > 0}
  <button class="quiet" onclick={() => (showsAll = true)}>
    Show {plural(folded.length, 'setting')} that only some of the runs have
  </button>
{/if}

<style>
  table {
    table-layout: fixed;
    overflow-wrap: anywhere;
  }
  button {
    align-self: start;
  }
  .name {
    width: 170px;
  }
</style>
