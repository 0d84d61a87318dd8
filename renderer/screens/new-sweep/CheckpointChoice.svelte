<!-- The checkpoint that a sweep starts from, and whether it is the trunk. -->
<script lang="ts">
  import Field from '../../components/Field.svelte';
  import StartsFrom from '../../components/training/StartsFrom.svelte';
  import type { SweepDraft } from './sweep-draft.svelte.ts';

  let { draft }: { draft: SweepDraft } = $props();
</script>

<StartsFrom form={draft} />
<Field
  label="Branch from"
  help={draft.isTrunk
    ? 'The decays leave it at once, with its optimizer’s state. Text and settings that you leave blank are its run’s.'
    : 'They train on at a constant rate, and the decays leave them.'}
  choices={[
    ['checkpoint', 'This checkpoint'],
    ['trunks', 'New trunks that start from it'],
  ]}
  bind:value={
    () => (draft.isTrunk ? 'checkpoint' : 'trunks'), (from) => (draft.isTrunk = from === 'checkpoint')
  }
/>
