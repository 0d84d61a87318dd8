<!-- A scaling law from any table of parameters, tokens and loss. -->
<script lang="ts">
  import Sparkles from '@lucide/svelte/icons/sparkles';
  import EmptyState from '../../components/EmptyState.svelte';
  import PickButton from '../../components/files/PickButton.svelte';
  import { call } from '../../lib/api.ts';
  import { baseName } from '../../lib/paths.ts';
  import { router, routes } from '../../lib/router.svelte.ts';
  import TableFit from './TableFit.svelte';

  let { file }: { file: string } = $props();
  const onpick = ([path]: string[]) => router.go(routes.fitOn(path));
</script>

<div class="screen">
  <header class="row">
    <h1 class="grow truncate" title={file}>{file ? baseName(file) : 'Fit a scaling law'}</h1>
    {#if file}<PickButton kind="files" label="Choose another table" near={file} {onpick} />{/if}
  </header>
  {#if file}
    {#key file}<TableFit {file} />{/key}
  {:else}
    <EmptyState
      title="Drop a table of finished runs"
      text="CSV or JSON, with a run's parameters, tokens and final loss in each row. You get the law, its intervals, and the best model size for a compute budget."
    >
      <div class="row">
        <PickButton kind="files" label="Choose a table" {onpick} />
        <button
          title="A sweep of small GPTs on Shakespeare"
          onclick={async () => onpick([await call('scaling.example', {})])}
        >
          <Sparkles size={15} />Try the example
        </button>
      </div>
    </EmptyState>
  {/if}
</div>
