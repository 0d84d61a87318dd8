<!-- The terminal command that does what a form does. -->
<script lang="ts">
  import CopyButton from './CopyButton.svelte';

  let { command }: { command: string } = $props();
</script>

<div class="row sunken">
  <code class="grow" data-testid="command">{command}</code>
  <CopyButton text={command} label="Copy the command" />
</div>

<style>
  .row {
    align-items: start;
    padding-right: var(--space-1);
  }
</style>
