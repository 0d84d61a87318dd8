<!-- With no fraction, it shows only that something is happening. -->
<script lang="ts">
  let { label, fraction }: { label: string; fraction?: number | null } = $props();
  const percent = $derived(fraction == null ? undefined : Math.round(1000 * fraction) / 10);
</script>

<div class="track" role="progressbar" aria-label={label} aria-valuenow={percent}>
  <div class={['fill', { unknown: percent === undefined }]} style:width="{percent ?? 30}%"></div>
</div>

<style>
  .track {
    flex: none;
    height: 4px;
    overflow: hidden;
    border-radius: 2px;
    background: var(--line);
  }
  .fill {
    height: 100%;
    background: var(--accent);
  }
  .unknown {
    animation: slide 1.4s ease-in-out infinite;
  }
  @keyframes slide {
    from {
      translate: -100%;
    }
    to {
      translate: 340%;
    }
  }
</style>
