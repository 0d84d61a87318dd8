<!-- What an empty screen is for, and how to fill it. -->
<script lang="ts">
  import type { Snippet } from 'svelte';

  let { title, text, children }: { title: string; text: string; children: Snippet } = $props();
</script>

<section class="empty">
  <svg width="132" height="56" viewBox="0 0 132 56" aria-hidden="true">
    <path class="axis" d="M1 0v55h131" />
    <path class="curve" d="M8 4c8 26 16 32 34 37s50 7 84 8" />
  </svg>
  <h2>{title}</h2>
  <p class="muted">{text}</p>
  {@render children()}
</section>

<style>
  .empty {
    display: flex;
    flex: 1;
    flex-direction: column;
    align-items: center;
    justify-content: center;
    gap: var(--space-3);
    padding: var(--space-5);
    border: 1.5px dashed var(--line-strong);
    border-radius: var(--radius-large);
  }
  h2 {
    font-size: var(--large);
  }
  p {
    max-width: 460px;
    margin-bottom: var(--space-2);
    text-align: center;
  }
  path {
    fill: none;
    stroke-linecap: round;
  }
  .axis {
    stroke: var(--line-strong);
  }
  .curve {
    stroke: var(--accent);
    stroke-width: 2.5;
  }
</style>
