<script lang="ts">
  import SweepForm from './SweepForm.svelte';
  import { showingDraft } from './open-form.svelte.ts';

  const draft = $derived(showingDraft());
</script>

{#each draft ? [draft] : [] as each (each)}<SweepForm draft={each} />{/each}
