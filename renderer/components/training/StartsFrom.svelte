<!-- In place of a form's presets: the checkpoint that it starts from. -->
<script lang="ts">
  let { checkpoint = $bindable() }: { checkpoint: string } = $props();
</script>

<div class="row sunken">
  <p class="grow truncate" title={checkpoint}>Starts from {checkpoint}</p>
  <button type="button" class="quiet" onclick={() => (checkpoint = '')}>Start from scratch</button>
</div>
