<!-- The preview of what was dropped: the table that it goes into, and which folders name the machines. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import type { SourcePreview } from '../../../core/benchmarks/plan.ts';
  import { formatList, formatInteger, plural } from '../../../core/system/units.ts';
  import Dialog from '../../components/Dialog.svelte';
  import Field from '../../components/Field.svelte';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { baseName } from '../../lib/paths.ts';
  import { tables } from './tables.svelte.ts';

  /** `into` is the table that is showing. */
  let { paths, into }: { paths: string[]; into: string | undefined } = $props();

  let table = $state(untrack(() => into ?? (paths.length === 1 ? baseName(paths[0]) : 'Benchmarks')));
  let chosenLevel = $state<number | null>();
  let decimal = $state('');
  let encoding = $state('');
  /** The user's word on which sources the drop replaces. It holds only for the table that it was given for. */
  let replace: Record<string, boolean> = $derived((void table, {}));
  const previewing = live(
    () => [table, replace, tables.ingesting.busy],
    (signal) => call('benchmarks.preview', { paths, table, replace }, { signal }),
    200,
  );
  const sources = $derived(previewing.result?.sources ?? []);
  const depth = $derived(Math.max(0, ...sources.map(({ levels }) => levels.length)));
  const suggested = $derived(sources.at(0)?.machineLevel ?? null);
  const level = $derived(
    chosenLevel !== undefined ? chosenLevel : suggested !== null && suggested < depth ? suggested : null,
  );
  const names = $derived(tables.listing.result?.tables.map(({ name }) => name) ?? []);

  function examples(at: number): string {
    const found = sources.flatMap(({ levels }): SourcePreview['levels'] => levels.slice(at, at + 1));
    const shown = [...new Set(found.flatMap((each) => each.names))].slice(0, 4);
    const more =
      found.reduce((sum, { count }) => sum + count, 0) - found.flatMap((each) => each.names).length;
    return shown.join(', ') + (more > 0 ? ` and ${formatInteger(more)} more` : '');
  }

  const start = () =>
    tables.ingest({
      paths,
      table: table.trim(),
      machineLevel: chosenLevel,
      defaultLevel: previewing.result?.defaultLevel,
      replace,
      decimal: (decimal || undefined) as '.' | ',' | undefined,
      encoding: encoding.trim() || undefined,
    });
</script>

<Dialog
  title="Add {formatList(paths.map(baseName), 3)}"
  confirm="Add"
  wide
  disabled={!previewing.result || !table.trim()}
  onconfirm={start}
  onclose={() => (tables.offered = undefined)}
>
  <Field
    label="Table"
    suggestions={names}
    help={names.includes(table.trim())
      ? 'It is added to this table. Type another name for a new one.'
      : 'A new table.'}
    bind:value={table}
  />
  {#if previewing.problem}
    <Notice problem={previewing.problem} />
  {:else if previewing.result}
    {const { replaces, lookalikes } = $derived(previewing.result)}
    <p>
      {plural(
        sources.reduce((sum, { files }) => sum + files, 0),
        'file',
      )} of CSV or JSON.
      {#if replaces.length > 0}Their rows take the place of those from {formatList(replaces, 3)}, so nothing
        is doubled.{/if}
    </p>
    {#if lookalikes.length > 0}
      <fieldset class="stack lookalikes">
        <legend>Is it a newer copy of a source that the table has?</legend>
        {#each lookalikes as { label, files, shared, isReplaced }, index (index)}
          <label class="row">
            <input
              type="checkbox"
              checked={isReplaced}
              onchange={({ currentTarget }) => (replace = { ...replace, [label]: currentTarget.checked })}
            />
            <span>
              Replace “{label}”
              <span class="muted">
                ({plural(files, 'file')}, {shared > 0 ? formatInteger(shared) : 'none'} in common with this one)
              </span>
            </span>
          </label>
        {/each}
      </fieldset>
    {/if}
    {#if depth > 0}
      <fieldset class="stack">
        <legend>Which folders name the machines?</legend>
        {#each [...Array(depth).keys(), null] as at (at)}
          <label class="row">
            <input type="radio" name="level" checked={at === level} onchange={() => (chosenLevel = at)} />
            <span class="truncate">{at === null ? 'None of them' : examples(at)}</span>
          </label>
        {/each}
      </fieldset>
    {/if}
  {:else}
    <p class="muted">Looking at the files…</p>
  {/if}
  <details>
    <summary>If the files are ambiguous</summary>
    <div class="fields">
      <Field
        label="Decimal mark"
        choices={[
          ['', 'Automatic'],
          ['.', 'Point'],
          [',', 'Comma'],
        ]}
        bind:value={decimal}
      />
      <Field
        label="Encoding"
        placeholder="Latin-1"
        help="The encoding of any files that are not Unicode."
        bind:value={encoding}
      />
    </div>
  </details>
</Dialog>

<style>
  fieldset {
    gap: 6px;
    margin: 0;
    padding: 0;
    border: 0;
  }
  .lookalikes {
    max-height: 20vh;
    overflow: auto;
  }
  legend {
    padding: 0 0 6px;
    font-weight: 560;
  }
</style>
