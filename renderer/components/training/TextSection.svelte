<!-- The files to train on, and how they are read. -->
<script lang="ts">
  import X from '@lucide/svelte/icons/x';
  import { formatBytes, plural } from '../../../core/system/units.ts';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { baseName } from '../../lib/paths.ts';
  import Field from '../Field.svelte';
  import TextChooser from '../files/TextChooser.svelte';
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
      Drop files or folders anywhere: .txt, .md, or a field of .jsonl, .json or .csv, in any script.
    </p>
  {:else}
    <ul>
      {#each form.data as path (path)}
        <li class="row">
          <strong class="truncate">{baseName(path)}</strong>
          <span class="grow muted small truncate" title={path}>{path}</span>
          <button
            type="button"
            class="quiet"
            aria-label="Remove {baseName(path)}"
            onclick={() => form.removeText(path)}
          >
            <X size={14} />
          </button>
        </li>
      {/each}
    </ul>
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
</section>

<style>
  ul {
    max-height: 150px;
    padding: 0;
    overflow: auto;
    list-style: none;
  }
  strong {
    max-width: 60%;
    font-weight: 560;
  }
  pre {
    max-height: 3lh;
    overflow: hidden;
  }
</style>
