<!-- Shows a table as LaTeX, Markdown or CSV, to copy or to save. -->
<script lang="ts" module>
  import { tableCsv, tableLatex, tableMarkdown, type Table } from '../../../core/report/table.ts';

  const FORMATS = [
    { label: 'LaTeX', ending: 'tex', write: tableLatex },
    { label: 'Markdown', ending: 'md', write: tableMarkdown },
    { label: 'CSV', ending: 'csv', write: tableCsv },
  ];
  /** A paper's tables are all wanted in one format, so the choice outlasts the dialog. */
  let format = $state.raw(FORMATS[0]);
</script>

<script lang="ts">
  import { saveCsv, saveFile } from '../../lib/save-file.ts';
  import CopyButton from '../CopyButton.svelte';
  import Dialog from '../Dialog.svelte';

  let { table, onclose }: { table: Table; onclose: () => void } = $props();
  const text = $derived(format.write(table));

  function save() {
    if (format.ending === 'csv') saveCsv(table.title, text);
    else saveFile(`${table.title}.${format.ending}`, new Blob([text]));
    onclose();
  }
</script>

<Dialog title={table.title} confirm="Save" wide onconfirm={save} {onclose}>
  <div class="row">
    <div class="row grow" role="group" aria-label="Format">
      {#each FORMATS as each (each.label)}
        <button type="button" class="quiet" aria-pressed={each === format} onclick={() => (format = each)}>
          {each.label}
        </button>
      {/each}
    </div>
    <CopyButton {text} label="Copy as {format.label}" />
  </div>
  <!-- svelte-ignore a11y_no_noninteractive_tabindex (it scrolls, so the keyboard must reach it) -->
  <pre class="sunken" tabindex="0" data-testid="table-text">{text}</pre>
</Dialog>

<style>
  pre {
    height: min(280px, 45vh);
    overflow: auto;
    white-space: pre;
  }
</style>
