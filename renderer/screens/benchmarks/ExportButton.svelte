<!-- Saves all the rows of what is on screen. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import type { ExportQuery } from '../../../core/benchmarks/query/requests.ts';
  import Dialog from '../../components/Dialog.svelte';
  import Field from '../../components/Field.svelte';
  import Notice from '../../components/Notice.svelte';
  import Working from '../../components/Working.svelte';
  import { call } from '../../lib/api.ts';
  import { saveFile } from '../../lib/save-file.ts';
  import { Task } from '../../lib/task.svelte.ts';

  let { what }: { what: ExportQuery['what'] } = $props();

  let asking = $state(false);
  let scope = $state('shown');
  let format = $state('csv');
  const exporting = new Task<Uint8Array>();

  function close() {
    exporting.reset();
    asking = false;
  }

  async function save() {
    const input = {
      what: scope === 'shown' ? what : { table: what.table },
      format: format as ExportQuery['format'],
    };
    const content = await exporting.run((context) => call('benchmarks.download', input, context));
    if (!content) return;
    // The byte-order mark makes spreadsheets read it as UTF-8.
    saveFile(
      `${what.table}.${format}`,
      new Blob([format === 'csv' ? '\ufeff' : '', new Uint8Array(content)]),
    );
    close();
  }
</script>

<button type="button" onclick={() => (asking = true)}><Download size={15} />Export</button>
{#if asking}
  <Dialog title="Export" confirm="Save" disabled={exporting.busy} onconfirm={save} onclose={close}>
    <Field
      label="Rows"
      choices={[
        ['shown', 'What is on screen, with all its rows'],
        ['all', 'The whole table'],
      ]}
      bind:value={scope}
    />
    <Field
      label="Format"
      choices={[
        ['csv', 'CSV'],
        ['parquet', 'Parquet'],
        ['json', 'JSON'],
      ]}
      bind:value={format}
    />
    {#if exporting.busy}<Working
        text="Exporting"
        oncancel={() => exporting.cancel()}
      />{:else if exporting.problem}<Notice problem={exporting.problem} />{/if}
  </Dialog>
{/if}
