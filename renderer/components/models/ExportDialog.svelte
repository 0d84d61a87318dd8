<!-- Asks for the type and the place of a GGUF file, writes it, and says how to run it. -->
<script lang="ts">
  import { onMount } from 'svelte';
  import type { Exported, ExportPreview } from '../../../core/export/output.ts';
  import { EXPORT_TYPES, type ExportType } from '../../../core/export/types.ts';
  import type { Progress } from '../../../core/system/progress.ts';
  import { formatBytes } from '../../../core/system/units.ts';
  import { shellLine } from '../../../core/train/settings/command-line.ts';
  import { call } from '../../lib/api.ts';
  import { askingToReplace } from '../../lib/replacing.svelte.ts';
  import { routes } from '../../lib/router.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import CommandLine from '../CommandLine.svelte';
  import Dialog from '../Dialog.svelte';
  import Field from '../Field.svelte';
  import Notes from '../Notes.svelte';
  import Notice from '../Notice.svelte';
  import Working from '../Working.svelte';

  const HELP: Record<ExportType, string> = {
    f32: 'The weights exactly as they are.',
    f16: 'Matrices in 16 bits a weight.',
    q8_0: 'Matrices in 8.5 bits a weight, which hardly changes the loss.',
    q4_0: 'Matrices in 4.5 bits a weight, and the head in 8.5. A small model’s loss rises noticeably.',
  };

  let { checkpoint, onclose }: { checkpoint: string; onclose: () => void } = $props();

  const previewing = new Task<{ stem: string; types: ExportPreview }>();
  const exporting = new Task<Exported, Progress>();
  let type = $state<ExportType>('f32');
  /** Until the user types a name, it follows the type. */
  let typed = $state<string>();
  const out = $derived(typed ?? `${previewing.result?.stem}-${type}.gguf`);

  onMount(() => {
    void previewing.run(({ signal }) => call('export.preview', { checkpoint }, { signal }));
    return () => [previewing, exporting].forEach((task) => task.cancel());
  });

  const write = () =>
    exporting.run((context) =>
      askingToReplace((replace) =>
        call('export.gguf', { checkpoint, type, out: out.trim(), ...replace }, context),
      ),
    );
</script>

<div class="place">
  <Dialog
    title="Export as GGUF"
    confirm={exporting.result || previewing.problem ? undefined : 'Export'}
    wide
    disabled={!previewing.result || exporting.busy || !out.trim()}
    onconfirm={write}
    {onclose}
  >
    {#if exporting.result}
      {const { file, bytes, notes } = $derived(exporting.result)}
      <p role="status">The file is saved, and takes {formatBytes(bytes)}. llama.cpp runs it with:</p>
      <CommandLine command={shellLine(['llama-completion', '-m', file, '-p', 'The'])} />
      <Notes {notes} />
      <p><a href={routes.weightsOn(file)} onclick={onclose}>Open it in the weight lab</a></p>
    {:else if previewing.result}
      {const { types } = $derived(previewing.result)}
      <p class="muted">One file for llama.cpp, with the model’s tokenizer and any chat template.</p>
      <Field
        label="Type"
        help={HELP[type]}
        choices={EXPORT_TYPES.map((each): [string, string] => [
          each,
          `${each.toUpperCase()}, ${formatBytes(types[each].bytes)}`,
        ])}
        disabled={exporting.busy}
        bind:value={() => type, (chosen) => (type = chosen as ExportType)}
      />
      <Field
        label="Save as"
        help="You are asked before it replaces anything."
        disabled={exporting.busy}
        bind:value={() => out, (text) => (typed = text)}
      />
      <Notes notes={types[type].notes} />
      <CommandLine
        command={shellLine(['anneal', 'export', checkpoint, '--out', out.trim(), '--type', type])}
      />
      {#if exporting.busy}
        <Working text="Writing the GGUF file" fraction={exporting.event?.fraction} />
      {:else if exporting.problem}<Notice problem={exporting.problem} />{/if}
    {:else if previewing.problem}
      <Notice problem={previewing.problem} />
    {:else}
      <Working text="Reading the model" />
    {/if}
  </Dialog>
</div>

<style>
  /* The button may be in a table's cell, whose text does not wrap. */
  .place {
    display: contents;
    white-space: normal;
  }
</style>
