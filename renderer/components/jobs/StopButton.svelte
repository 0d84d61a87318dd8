<!-- Asks for a stop, and once that is asked for, offers to force it. -->
<script lang="ts">
  import Square from '@lucide/svelte/icons/square';

  let { stopping, onstop }: { stopping: boolean; onstop: (force: boolean) => void } = $props();
</script>

<button
  title={stopping ? 'Kill it without waiting for it to save' : 'Save a checkpoint, then stop'}
  onclick={() => onstop(stopping)}
>
  <Square size={14} />{stopping ? 'Kill' : 'Stop'}
</button>
