<!-- The end of a run's log. It stays at the bottom unless the user has scrolled up. -->
<script lang="ts">
  import { tick } from 'svelte';
  import { call } from '../../lib/api.ts';
  import { storedInWindowWords } from '../../lib/words/in-window-words.ts';

  interface Props {
    id: string;
    attempt: number;
    tall?: boolean;
    /** Anneal's own trainer writes this log, so its notes are worded for the window. */
    ofTrainer?: boolean;
  }
  let { id, attempt, tall = false, ofTrainer = false }: Props = $props();

  const MAX_CHARACTERS = 200_000;
  let text = $state('');
  let view: HTMLElement;

  // Following ends with an attempt, so each new one starts it again.
  const [followedId, followedAttempt] = $derived([id, attempt]);
  $effect(() => {
    void followedAttempt;
    const controller = new AbortController();
    let received = '';
    async function emit(page: string) {
      const atBottom = view.scrollHeight - view.scrollTop - view.clientHeight < 24;
      const lines = ofTrainer ? page.replace(/^note: .*/gm, storedInWindowWords) : page;
      text = received = (received + lines).slice(-MAX_CHARACTERS);
      await tick();
      if (atBottom && !controller.signal.aborted) view.scrollTop = view.scrollHeight;
    }
    // If the run or the connection is gone, the page says so already.
    call(
      'jobs.log',
      { id: followedId, follow: true },
      { signal: controller.signal, emit: (page) => void emit(page) },
    ).catch(() => {});
    return () => controller.abort();
  });
</script>

<section class="panel stack">
  <h2>Log</h2>
  <!-- svelte-ignore a11y_no_noninteractive_tabindex (it scrolls, so the keyboard must reach it) -->
  <pre class={{ tall }} bind:this={view} tabindex="0" data-testid="log">{text}</pre>
</section>

<style>
  section {
    height: 100%;
  }
  pre {
    flex: 1 1 180px;
    min-height: 0;
    max-height: 300px;
    overflow: auto;
  }
  .tall {
    flex: none;
    height: 45vh;
    max-height: none;
  }
</style>
