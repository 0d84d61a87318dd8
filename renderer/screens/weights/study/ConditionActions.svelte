<!-- Saves the model as one row of a study leaves it, or sets up the pack of that row. -->
<script lang="ts">
  import type { OutputPaths } from '../../../../core/api/features/weights.ts';
  import type { Progress } from '../../../../core/system/progress.ts';
  import { conditionLabel } from '../../../../core/weights/study/table.ts';
  import Dialog from '../../../components/Dialog.svelte';
  import Field from '../../../components/Field.svelte';
  import Notes from '../../../components/Notes.svelte';
  import Notice from '../../../components/Notice.svelte';
  import Working from '../../../components/Working.svelte';
  import { call } from '../../../lib/api.ts';
  import { askingToReplace } from '../../../lib/replacing.svelte.ts';
  import { router, routes } from '../../../lib/router.svelte.ts';
  import { Task } from '../../../lib/task.svelte.ts';
  import ResultLinks from '../ResultLinks.svelte';
  import type { Lab } from '../lab.svelte.ts';

  interface Props {
    lab: Lab;
    places: OutputPaths;
    /** Whether Anneal can run the model. */
    runnable: boolean;
    condition: string;
  }
  let { lab, places, runnable, condition }: Props = $props();

  let asking = $state(false);
  let out = $derived(`${places.stem}-${condition}`);
  const saving = new Task<{ out: string; notes: string[] }, Progress>();

  async function save() {
    const input = { path: lab.path, condition, out: out.trim() };
    const saved = await saving.run(async (context) => ({
      ...(await askingToReplace((replace) => call('weights.save', { ...input, ...replace }, context))),
      out: input.out,
    }));
    if (saved) asking = false;
  }

  function packLikeThis() {
    const bits = /[\d.]+/.exec(condition)?.[0];
    Object.assign(lab, { lossy: bits !== undefined, bits: bits ?? lab.bits });
    router.go(routes.weightsOn(lab.path, 'pack'));
  }
</script>

{#if condition.startsWith('pack')}
  <button onclick={packLikeThis}>Make this pack</button>
{:else if saving.result}
  <p class="small" role="status">Saved as <code>{saving.result.out}</code></p>
  <Notes notes={saving.result.notes} />
  <ResultLinks {lab} made={saving.result.out} {runnable} />
{:else}
  <button onclick={() => (asking = true)}>Save as a checkpoint</button>
{/if}
{#if asking}
  <Dialog
    title="Save “{conditionLabel(condition)}”"
    confirm="Save"
    wide
    disabled={saving.busy || !out.trim()}
    onconfirm={save}
    onclose={() => {
      saving.reset();
      asking = false;
    }}
  >
    <Field label="Output folder" help="A new folder, or a .safetensors file." bind:value={out} />
    {#if saving.busy}<Working
        text="Saving"
        oncancel={() => saving.cancel()}
      />{:else if saving.problem}<Notice problem={saving.problem} />{/if}
  </Dialog>
{/if}
