<!-- The runtime's install, wherever it was set off. -->
<script lang="ts">
  import type { InstallProgress } from '../../core/engine/install.ts';
  import Working from './Working.svelte';

  let { progress, oncancel }: { progress: InstallProgress; oncancel: () => void } = $props();
</script>

<Working
  text={progress.text}
  detail={progress.detail}
  fraction={(progress.step - 0.5) / progress.steps}
  {oncancel}
/>
