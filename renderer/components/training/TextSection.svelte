<!-- The files to train on, and how they are read. -->
<script lang="ts">
  import { formatBytes, plural } from '../../../core/system/units.ts';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { baseName } from '../../lib/paths.ts';
  import Field from '../Field.svelte';
  import PickButton from '../files/PickButton.svelte';
  import TextChooser from '../files/TextChooser.svelte';
  import SourceList from './SourceList.svelte';
  import type { TrainingForm } from './form.svelte.ts';

  let { form, excerpt }: { form: TrainingForm; excerpt: string | undefined } = $props();
  // Its problems are the plan's too, and are shown there.
  const survey = live(
    () => form.text,
    (signal) => call('text.overview', form.text, { signal }),
    150,
  );
  const overview = $derived(form.data.length > 0 ? survey.result : undefined);
  const fields = $derived(overview?.fields ?? []);

  function validateOn(path: string) {
    form.removeText(path);
    form.addValidation([path]);
  }
</script>

<section class="panel stack">
  <div class="row">
    <h2 class="grow">Text</h2>
    {#if overview}<span class="muted small figures">
        {plural(overview.files, 'file')}, {formatBytes(overview.bytes)}
      </span>{/if}
  </div>
  {#if form.data.length === 0}
    <p class="muted">
      Drop files or folders anywhere: text, a field or the chats of .jsonl, .csv or .parquet, or a train.bin.
      They may be packed as .gz or .zst.
    </p>
  {:else}
    <SourceList {form} paths={form.data} onremove={(path) => form.removeText(path)} onvalidate={validateOn} />
  {/if}
  {#if fields.length > 0 || form.field}
    <Field
      label="Field"
      help="The field of each record that holds the text. A dotted path reaches into objects and lists."
      choices={[
        ['', !form.field && overview?.field ? `Automatic: ${overview.field}` : 'Choose a field'],
        ...new Set([...fields, form.field].filter(Boolean)),
      ]}
      bind:value={() => form.field, (field) => form.chooseField(field)}
    />
  {/if}
  {#if overview?.skippedCount}
    <details>
      <summary>{plural(overview.skippedCount, 'file')} skipped</summary>
      <ul class="small">
        {#each overview.skipped as { path, reason }, index (index)}<li class="truncate" title={path}>
            {baseName(path)}: {reason}
          </li>{/each}
      </ul>
    </details>
  {/if}
  {#if excerpt}<div class="sunken"><pre dir="auto" data-testid="excerpt">{excerpt}</pre></div>{/if}
  <TextChooser examples={form.data.length === 0} onpick={(paths) => form.addText(paths)} />
  {#if form.data.length + form.valData.length > 0}
    <div class="row validation">
      <div class="grow">
        <h3>Validation text</h3>
        <p class="muted small">
          {form.valData.length > 0
            ? 'Each path gets a loss of its own, and nothing else is held out.'
            : 'A data set’s own split, or else a tenth of the text.'}
        </p>
      </div>
      <PickButton
        kind="files"
        orFolders
        label="Validate on files"
        onpick={(paths) => form.addValidation(paths)}
      />
      <PickButton kind="folder" label="Validate on a folder" onpick={(paths) => form.addValidation(paths)} />
    </div>
    {#if form.valData.length > 0}
      <SourceList paths={form.valData} onremove={(path) => form.removeValidation(path)} />
    {/if}
  {/if}
</section>

<style>
  ul {
    max-height: 150px;
    padding: 0;
    overflow: auto;
    list-style: none;
  }
  .validation {
    flex-wrap: wrap;
    padding-top: var(--space-3);
    border-top: 1px solid var(--line);
  }
  .validation .grow {
    flex-basis: 200px;
  }
  pre {
    max-height: 3lh;
    overflow: hidden;
  }
</style>
