<!-- Saves charts as a PDF, which the host draws. -->
<script lang="ts">
  import type { Snippet } from 'svelte';
  import type { Ranking } from '../../../core/charts/bars.ts';
  import type { Figure } from '../../../core/charts/figure.ts';
  import { call } from '../../lib/api.ts';
  import { saveFile } from '../../lib/save-file.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import Dialog from '../Dialog.svelte';
  import Notice from '../Notice.svelte';

  interface Props {
    name: string;
    figures: () => (Figure | Ranking)[];
    disabled?: boolean;
    /** With a label of its own, it is a full-sized button. */
    children?: Snippet;
  }
  let { name, figures, disabled, children }: Props = $props();
  const saving = new Task<void>();

  const save = () =>
    saving.run(async ({ signal }) => {
      const bytes = await call('charts.pdf', { figures: figures() }, { signal });
      saveFile(`${name}.pdf`, new Blob([new Uint8Array(bytes)], { type: 'application/pdf' }));
    });
</script>

<button
  type="button"
  class={{ quiet: !children }}
  title="Save as a PDF with embedded fonts, for a paper"
  aria-busy={saving.busy}
  {disabled}
  onclick={save}
>
  {#if children}{@render children()}{:else}PDF{/if}
</button>
{#if saving.problem}
  <Dialog title="The PDF was not saved" confirm="Try again" onconfirm={save} onclose={() => saving.reset()}>
    <Notice problem={saving.problem} />
  </Dialog>
{/if}

<style>
  button[aria-busy='true'] {
    cursor: progress;
  }
</style>
