<!-- Measures the training speed of this machine or a server. -->
<script lang="ts" module>
  import type { Timing } from '../../../core/api/features/timings.ts';
  import type { StartProgress } from '../../lib/logins.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';

  // It goes on while the user looks at other screens.
  const timing = new Task<{ table: string; results: Timing[] }, StartProgress>();
</script>

<script lang="ts">
  import { formatInteger, formatValue } from '../../../core/system/units.ts';
  import { shellLine } from '../../../core/train/settings/command-line.ts';
  import CommandLine from '../../components/CommandLine.svelte';
  import Field from '../../components/Field.svelte';
  import Installing from '../../components/jobs/Installing.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { attended } from '../../lib/logins.svelte.ts';
  import { routes } from '../../lib/router.svelte.ts';

  let server = $state('');
  const servers = live(
    () => null,
    (signal) => call('launches.servers', {}, { signal }),
  );

  const measure = () =>
    timing.run((context) =>
      call('timings.measure', { where: server ? { server } : undefined, attended: true }, attended(context)),
    );
</script>

<section class="panel stack" aria-label="Speed">
  <h2>Speed</h2>
  <p class="muted">
    Times a few steps of three models, and adds the result to a table. A GPU that has bf16 or f16 is timed in
    fp32 too.
  </p>
  {#if servers.result?.length}
    <Field
      label="Machine"
      choices={[['', 'This machine'], ...servers.result.map(({ name }) => name)]}
      bind:value={server}
    />
  {/if}
  {#if timing.busy}
    <Installing progress={timing.event ?? { status: 'Starting' }} oncancel={() => timing.reset()} />
  {:else}
    {#if timing.problem}<Notice problem={timing.problem} />{/if}
    {#if timing.result}
      {const { results } = $derived(timing.result)}
      <table>
        <thead>
          <tr>
            <th>Model</th><th>Computed with</th>
            <th class="numeric">Step time (ms)</th><th class="numeric">Tokens/s</th><th class="numeric">
              GFLOP/s
            </th>
          </tr>
        </thead>
        <tbody>
          {#each results as each (each)}
            <tr>
              <td>{each.size}</td>
              <td>
                {each.method}, on {each.gpu ?? 'the CPU'}
              </td>
              <td class="numeric">{formatValue(each.step_ms)}</td>
              <td class="numeric">{formatInteger(each.tokens_per_second)}</td>
              <td class="numeric">{formatValue(each.gflops)}</td>
            </tr>
          {/each}
        </tbody>
      </table>
      <Notes notes={[...new Set(results.flatMap(({ notes }) => notes))]} />
    {/if}
    <div class="row">
      <button onclick={measure}>Time {server || 'this machine'}</button>
      {#if timing.result}<a href={routes.table(timing.result.table)}>Compare machines</a>{/if}
    </div>
  {/if}
  <CommandLine command={shellLine(['anneal', 'bench', ...(server ? ['--server', server] : [])])} />
</section>
