<!-- Saves charts as a PDF, which the host draws. -->
<script lang="ts">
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
    label?: string;
    title?: string;
  }
  let { name, figures, disabled, label = 'PDF', title = 'Save as a PDF, for a paper' }: Props = $props();
  const saving = new Task<void>();

  const save = () =>
    saving.run(async ({ signal }) => {
      const bytes = await call('charts.pdf', { figures: figures() }, { signal });
      saveFile(`${name}.pdf`, new Blob([new Uint8Array(bytes)], { type: 'application/pdf' }));
    });
</script>

<button type="button" class="quiet" {title} aria-busy={saving.busy} {disabled} onclick={save}>
  {label}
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
