<!-- The installer downloads a program only when the user has said so. -->
<script lang="ts">
  let { agreed = $bindable() }: { agreed: boolean } = $props();
</script>

<label class="row">
  <input type="checkbox" bind:checked={agreed} />
  <span>
    Download micromamba from its GitHub release, to install the runtime with. This machine has no conda tool.
  </span>
</label>

<style>
  label {
    align-items: start;
  }
</style>
