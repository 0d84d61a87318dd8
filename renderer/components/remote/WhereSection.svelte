<!-- The part of a form that says where its job runs. -->
<script lang="ts">
  import type { Snippet } from 'svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { routes } from '../../lib/router.svelte.ts';
  import Field from '../Field.svelte';
  import { AUTO, BY_SIZE, HERE, named, type WhereForm } from './where.svelte.ts';

  interface Props {
    form: WhereForm;
    /** A command always takes a server's GPU, and a sweep always waits for one. */
    kind: 'run' | 'sweep' | 'command';
    /** Whether Anneal reads the job's text. */
    hasText?: boolean;
    sizes?: string[];
    /** The job takes several GPUs, so one index cannot name them. */
    hasSeveralGpus?: boolean;
    /** More fields beside the server's. It is told whether the job may go to Slurm. */
    fields?: Snippet<[boolean]>;
    children?: Snippet;
  }
  let { form, kind, hasText = false, sizes = [], hasSeveralGpus = false, fields, children }: Props = $props();

  const listing = live(
    () => null,
    (signal) => call('launches.servers', {}, { signal }),
  );
  const servers = $derived(listing.result ?? []);
  const names = $derived([
    ...new Set([...servers.map(({ name }) => name), ...(form.server ? [form.server] : [])]),
  ]);
  const choices = $derived<[string, string][]>([
    ...(kind === 'command' ? [] : [[HERE, 'This machine'] as [string, string]]),
    [
      AUTO,
      kind === 'sweep'
        ? 'The free GPUs of any server'
        : hasSeveralGpus
          ? 'The best free GPUs of one server'
          : 'The best free GPU',
    ],
    ...names.map((name): [string, string] => [named(name), name]),
    ...((sizes.length > 1 && names.length > 1) || form.place === BY_SIZE
      ? [[BY_SIZE, 'A server for each size'] as [string, string]]
      : []),
  ]);
  const isSlurm = $derived(servers.some(({ name, slurm }) => slurm && name === form.server));
</script>

<section class="panel stack" aria-label="Where">
  <h2>Where</h2>
  {#if names.length === 0 && !form.isRemote}
    <p class="muted">On this machine. <a href={routes.servers}>Add your servers</a> to run on their GPUs.</p>
  {:else}
    <div class="fields">
      <Field
        label="Run on"
        help="A job on a server goes on with this machine off."
        {choices}
        bind:value={() => form.place, (place) => form.choosePlace(place)}
      />
      {@render fields?.(isSlurm || (form.place === AUTO && servers.some(({ slurm }) => slurm)))}
      {#if form.server !== undefined && !isSlurm && !hasSeveralGpus}
        <Field
          label="GPU"
          placeholder="The best free one"
          help="Its index on that server."
          problem={form.gpuProblem}
          bind:value={form.gpu}
        />
      {:else if form.place === BY_SIZE}
        {#each new Set(sizes) as size (size)}
          <Field
            label={size}
            choices={[['', 'Any of these'], ...names]}
            bind:value={() => form.serverOfSize[size] ?? '', (name) => (form.serverOfSize[size] = name)}
          />
        {/each}
      {/if}
    </div>
  {/if}
  {#if form.isRemote}
    {#if kind !== 'sweep' && !isSlurm}
      <label class="row">
        <input type="checkbox" bind:checked={form.wait} />Wait for a GPU if none is free
      </label>
    {/if}
    {#if servers.some(({ data_ready }) => !data_ready)}
      <label class="row">
        <input type="checkbox" bind:checked={form.noData} />Also servers without the lab's data
      </label>
    {/if}
    {#if hasText}
      <label class="row">
        <input type="checkbox" bind:checked={form.textThere} />The text is already on the server
      </label>
      {#if form.textThere}
        <Field
          label="Text on the server"
          rows={2}
          placeholder="/data/corpus"
          help="Files or folders, one a line. They are never copied."
          bind:value={form.paths}
        />
      {/if}
    {/if}
    {@render children?.()}
  {/if}
</section>

<style>
  .fields {
    grid-template-columns: repeat(auto-fill, minmax(240px, 1fr));
  }
</style>
