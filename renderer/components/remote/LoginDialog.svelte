<!-- The oldest open question of any login: a host key to trust, a passphrase, a password or a code. -->
<script lang="ts">
  import { logins } from '../../lib/logins.svelte.ts';
  import Dialog from '../Dialog.svelte';

  const uid = $props.id();
  let inputs = $state<(HTMLInputElement | null)[]>([]);
</script>

{#each logins.questions.slice(0, 1) as { id, title, text, fields } (id)}
  <Dialog
    {title}
    wide={fields.length === 0}
    confirm={fields.length ? 'Continue' : 'Trust'}
    onconfirm={() =>
      logins.answer(
        id,
        fields.map((_, index) => inputs[index]?.value ?? ''),
      )}
    onclose={() => logins.answer(id, null)}
  >
    <!-- A fingerprint needs a face in which I, l and 1 differ. -->
    {#if text}<p class={['text', { fingerprint: fields.length === 0 }]}>{text}</p>{/if}
    {#each fields as { label, secret }, index (index)}
      <label class="text" for="{uid}-{index}">{label}</label>
      <input
        id="{uid}-{index}"
        type={secret ? 'password' : 'text'}
        autocomplete="off"
        spellcheck="false"
        bind:this={inputs[index]}
      />
    {/each}
    <p class="muted small">
      {fields.length
        ? 'Anneal does not store or log what you type here.'
        : "Compare it with what the server's administrator has published. It is then added to known_hosts."}
    </p>
  </Dialog>
{/each}

<style>
  .text {
    white-space: pre-wrap;
  }
  .fingerprint {
    font: var(--small) / 1.55 var(--mono);
  }
  label {
    margin-bottom: calc(-1 * var(--space-2));
    font-weight: 540;
  }
</style>
