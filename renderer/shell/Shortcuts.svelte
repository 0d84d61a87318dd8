<!-- The keyboard's way around the window, and the list of it. -->
<script lang="ts">
  import { FORMS, SCREENS, SHORTCUTS_ROUTE } from '../../core/system/window/destinations.ts';
  import Dialog from '../components/Dialog.svelte';
  import { desktop } from '../lib/api.ts';
  import { router } from '../lib/router.svelte.ts';

  const DESTINATIONS = [...SCREENS, ...FORMS];
  const SECOND_KEY_MS = 1500;
  const modifier = navigator.userAgent.includes('Mac') ? 'Cmd' : 'Ctrl';
  let showing = $state(false);
  let pressedG = -Infinity;

  desktop?.onMenu((route) => (route === SHORTCUTS_ROUTE ? (showing = true) : router.go(route)));

  function press(event: KeyboardEvent) {
    const isTyping = (event.target as Element).closest(
      'input:not([type=checkbox], [type=radio]), textarea, select, dialog',
    );
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toUpperCase();
    const destination =
      event.timeStamp - pressedG < SECOND_KEY_MS && DESTINATIONS.find((each) => each.key === key);
    pressedG = key === 'G' ? event.timeStamp : -Infinity;
    if (destination) router.go(destination.route);
    else if (key === '?') showing = true;
    else if (key === '/') document.querySelector<HTMLElement>('main input[type=search]')?.focus();
    else return;
    event.preventDefault();
  }
</script>

<svelte:window onkeydown={press} />

{#if showing}
  <Dialog title="Shortcuts" onclose={() => (showing = false)}>
    <table>
      <tbody>
        {#each DESTINATIONS as { label, key, chord } (label)}
          <tr>
            <td>{label}</td>
            <td>
              <kbd>G</kbd> then <kbd>{key}</kbd>{#if desktop}, or <kbd>{modifier}+{chord}</kbd>{/if}
            </td>
          </tr>
        {/each}
        <tr><td>Search or filter</td><td><kbd>/</kbd></td></tr>
        <tr><td>Generate text, or run a query</td><td><kbd>{modifier}+Enter</kbd></td></tr>
        <tr><td>This list</td><td><kbd>?</kbd></td></tr>
      </tbody>
    </table>
  </Dialog>
{/if}

<style>
  td:last-child {
    padding-right: 0;
    color: var(--muted);
    text-align: right;
  }
  kbd {
    padding: 1px 6px;
    border: 1px solid var(--line);
    border-radius: 4px;
    background: var(--sunken);
    color: var(--text);
    font: var(--small) var(--mono);
  }
</style>
