<!-- A modal form. It is open for as long as it is mounted. -->
<script lang="ts">
  import type { Snippet } from 'svelte';

  interface Props {
    title: string;
    /** Without it, the dialog only shows something. */
    confirm?: string;
    disabled?: boolean;
    wide?: boolean;
    onconfirm?: () => void;
    onclose: () => void;
    children: Snippet;
  }
  let { title, confirm, disabled = false, wide = false, onconfirm, onclose, children }: Props = $props();
  const id = $props.id();

  function modal(dialog: HTMLDialogElement) {
    const opener = document.activeElement as HTMLElement | null;
    dialog.showModal();
    return () => opener?.focus();
  }
</script>

<dialog class={['panel', { wide }]} aria-labelledby={id} {onclose} {@attach modal}>
  <form
    class="stack"
    onsubmit={(event) => {
      event.preventDefault();
      onconfirm?.();
    }}
  >
    <h2 {id}>{title}</h2>
    {@render children()}
    <div class="row actions">
      <button type="button" onclick={onclose}>{confirm ? 'Cancel' : 'Close'}</button>
      {#if confirm}<button class="primary" {disabled}>{confirm}</button>{/if}
    </div>
  </form>
</dialog>

<style>
  dialog {
    width: 440px;
    padding: var(--space-5);
    box-shadow: var(--shadow);
    color: var(--text);
    overflow-wrap: anywhere;
  }
  .wide {
    width: 620px;
  }
  dialog::backdrop {
    background: rgb(0 0 0 / 35%);
  }
  h2 {
    font-size: var(--large);
  }
  .actions {
    justify-content: end;
  }
</style>
