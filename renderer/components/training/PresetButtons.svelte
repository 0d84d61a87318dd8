<!-- A form's starting points. The one that the form still matches is pressed. -->
<script lang="ts" generics="Preset extends { name: string; description: string }">
  interface Props {
    presets: Preset[];
    form: { matches(preset: Preset): boolean; usePreset(preset: Preset): void };
  }
  let { presets, form }: Props = $props();
</script>

<div class="presets" role="group" aria-label="Presets">
  {#each presets as preset (preset.name)}
    <button
      type="button"
      class="described"
      aria-pressed={form.matches(preset)}
      onclick={() => form.usePreset(preset)}
    >
      {preset.name}
      <span class="muted small">{preset.description}</span>
    </button>
  {/each}
</div>

<style>
  .presets {
    display: grid;
    grid-template-columns: repeat(auto-fit, minmax(120px, 1fr));
    gap: var(--space-2);
  }
</style>
