<!-- Edits the patterns that read series from a job's log, and shows what they match as the user types. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import { formatReading } from '../../../../core/charts/ticks.ts';
  import type { PatternOffer, PatternPreview } from '../../../../core/metrics/patterns/preview.ts';
  import { formatBytes, plural } from '../../../../core/system/units.ts';
  import type { RunRow } from '../../../../core/train/catalog.ts';
  import Field from '../../../components/Field.svelte';
  import Notes from '../../../components/Notes.svelte';
  import Notice from '../../../components/Notice.svelte';
  import { call } from '../../../lib/api.ts';
  import { Task } from '../../../lib/task.svelte.ts';
  import { workspace } from '../../../lib/workspace.svelte.ts';
  import PatternOffers from './PatternOffers.svelte';

  interface Props {
    run: RunRow;
    /** A pattern on each line. */
    draft: string;
    saved: string[];
    offers: PatternOffer[];
    onclose: () => void;
  }
  let { run, draft = $bindable(), saved, offers, onclose }: Props = $props();

  const [TYPING_MS, FOLLOW_MS] = [120, 2000];
  const HELP = String.raw`One on each line. Copy a line of the log, and write {name} for each number that you want, {step} for the step, and * for any text. A regular expression with named groups works too: loss (?P<loss>\S+)`;
  const { id, state: jobState } = $derived(run);
  const patterns = $derived(
    (draft ?? '')
      .split('\n')
      .map((line) => line.trim())
      .filter(Boolean),
  );
  const previewing = new Task<PatternPreview>();
  const saving = new Task<void>();
  const { result: preview, problem } = $derived(previewing);
  const unused = $derived(
    offers.filter((offer) => offer.patterns.some(({ text }) => !patterns.includes(text))),
  );

  $effect(() => {
    const input = { id, patterns };
    const ask = () => void previewing.run(({ signal }) => call('patterns.preview', input, { signal }));
    const first = setTimeout(ask, TYPING_MS);
    // A pattern that was refused is not tried again: a slow one would hold up the charts each time.
    const again =
      jobState === 'running'
        ? setInterval(() => previewing.busy || previewing.problem || ask(), FOLLOW_MS)
        : undefined;
    untrack(() => saving.reset());
    return () => (clearTimeout(first), clearInterval(again), previewing.cancel());
  });

  function summary({ matches, sample, isCounted, series, lines }: PatternPreview): string {
    if (lines.length === 0) return 'The log is empty so far.';
    if (matches.length === 0) return 'The log ends with these lines.';
    const where = sample
      ? `the first and last ${formatBytes(sample.bytes / 2)} of the log`
      : 'the log so far';
    const counts = matches.map(
      (count, at) => `${matches.length > 1 ? `pattern ${at + 1}` : 'it'} matches ${plural(count, 'line')}`,
    );
    const steps = isCounted && series.length > 0 ? ' With no {step}, the matches are counted.' : '';
    return `In ${where}, ${counts.join(', ')}.${steps}`;
  }

  function save(event: SubmitEvent) {
    event.preventDefault();
    void saving.run(async (context) => {
      await call('patterns.save', { id, patterns }, context);
      await workspace.refreshRun(id);
      onclose();
    });
  }

  function start(form: HTMLElement) {
    form.querySelector('textarea')?.focus();
  }
</script>

<form class="panel stack" aria-label="Series from the log" onsubmit={save} {@attach start}>
  <Field
    label="Patterns"
    rows={Math.max(2, Math.min(8, patterns.length + 1))}
    placeholder={'step {step} | loss {loss}'}
    help={HELP}
    problem={problem && `${problem.message} ${problem.hint}`}
    bind:value={draft}
  />
  {#if unused.length > 0}
    <div class="row offers">
      <PatternOffers
        offers={unused}
        onpick={(picked) => (draft = [...new Set([...patterns, ...picked])].join('\n'))}
      />
    </div>
  {/if}
  {#if saving.problem}<Notice problem={saving.problem} />{/if}
  <div class="row">
    <p class="grow" role="status">{preview && summary(preview)}</p>
    <button type="button" onclick={onclose}>Cancel</button>
    <button
      class="primary"
      title="Read the log from its start, and then follow it"
      disabled={saving.busy || problem !== undefined || patterns.length + saved.length === 0}
    >
      {patterns.length === 0 && saved.length > 0 ? 'Remove the patterns' : 'Save'}
    </button>
  </div>
  {#if preview}
    {#if preview.lines.length > 0}
      <!-- svelte-ignore a11y_no_noninteractive_tabindex (it scrolls, so the keyboard must reach it) -->
      <div class="sunken lines" tabindex="0" data-testid="matches">
        {#each preview.lines as pieces, line (line)}
          <pre
            class={{
              muted: patterns.length > 0 && pieces.every(({ name }) => name === undefined),
            }}>{#each pieces as { text, name }, at (at)}{#if name === undefined}{text}{:else}<mark
                  title={name}>{text}</mark
                >{/if}{/each}</pre>
        {/each}
      </div>
    {/if}
    {#if preview.series.length > 0}
      <table aria-label="Series that the patterns make">
        <thead>
          <tr>
            <th>Series</th><th class="numeric">Points</th><th class="numeric">Last step</th><th
              class="numeric"
            >
              Last value
            </th>
          </tr>
        </thead>
        <tbody>
          {#each preview.series as { name, count, lastStep, last } (name)}
            <tr>
              <td>{name}</td>
              {#each [count, lastStep, last] as value, at (at)}<td class="numeric">
                  {formatReading(value)}
                </td>{/each}
            </tr>
          {/each}
        </tbody>
      </table>
    {/if}
    <Notes notes={preview.notes} />
  {/if}
</form>

<style>
  .offers {
    flex-wrap: wrap;
    align-items: stretch;
  }
  .lines {
    max-height: 220px;
    overflow: auto;
  }
  mark {
    border-radius: 3px;
    background: var(--accent-wash);
    box-shadow: 0 0 0 1px var(--accent);
    color: inherit;
  }
  table {
    max-width: 560px;
  }
  td:first-child {
    overflow-wrap: anywhere;
  }
</style>
