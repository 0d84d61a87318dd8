<!-- A table of the settings in which the compared runs differ. -->
<script lang="ts">
  import { MISSING } from '../../../core/system/units.ts';
  import type { RunRow } from '../../../core/train/catalog.ts';
  import { FIELDS, SETTING_NAMES } from '../../../core/train/settings/settings.ts';

  let { runs, labelOf }: { runs: RunRow[]; labelOf: (run: RunRow) => string } = $props();

  type Fact = [label: string, of: (run: RunRow) => string | number | boolean | null | undefined];
  const FACTS: Fact[] = [
    ['Text', ({ task }) => task?.data.join(', ')],
    ['Shares', ({ task }) => task?.mix?.join(', ')],
    ['Validation text', ({ task }) => task?.valData?.join(', ')],
    ['Field', ({ task }) => task?.field],
    ['Starts from', ({ task }) => task?.initFrom],
    // What a run got matters here, not what it asked for.
    ['Engine', ({ engine }) => engine],
    ['Device', ({ task }) => task?.engine.gpu?.name ?? 'CPU'],
    ...SETTING_NAMES.filter((name) => name !== 'engine' && name !== 'device').map((name): Fact => [
      FIELDS[name].label,
      ({ task }) => task?.settings[name],
    ]),
  ];
  const text = (value: ReturnType<Fact[1]>) =>
    typeof value === 'boolean' ? (value ? 'on' : 'off') : String(value ?? MISSING);
  const differences = $derived(
    FACTS.map(([label, of]) => ({ label, values: runs.map((run) => text(of(run))) })).filter(({ values }) =>
      values.some((value) => value !== values[0]),
    ),
  );
</script>

{#if differences.length === 0}
  <p class="muted">These runs have the same settings.</p>
{:else}
  <table aria-label="Settings that differ">
    <thead>
      <tr>
        <th class="name">What differs</th>
        {#each runs as run, index (run.id)}
          <th class="truncate">
            <span class="swatch" style:background="var(--series-{index})"></span>{labelOf(run)}
          </th>
        {/each}
      </tr>
    </thead>
    <tbody>
      {#each differences as { label, values } (label)}
        <tr>
          <th scope="row">{label}</th>{#each values as value, index (index)}<td>{value}</td>{/each}
        </tr>
      {/each}
    </tbody>
  </table>
{/if}

<style>
  table {
    table-layout: fixed;
    overflow-wrap: anywhere;
  }
  .name {
    width: 150px;
  }
  .swatch {
    display: inline-block;
    width: 10px;
    height: 3px;
    margin-right: 6px;
    border-radius: 2px;
    vertical-align: middle;
  }
</style>
