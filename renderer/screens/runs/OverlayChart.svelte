<!-- One series of the ticked runs: a line for each, or a mean and a band for each group. -->
<script lang="ts">
  import X from '@lucide/svelte/icons/x';
  import { groups } from 'd3-array';
  import type { Axis, Band, Drawing, DrawnCurve } from '../../../core/metrics/queries.ts';
  import { formatList, plural } from '../../../core/system/units.ts';
  import Chart from '../../components/chart/Chart.svelte';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { everySecond } from '../../lib/poll.ts';
  import { AXIS_LABELS, seriesLabels } from '../../lib/words/metric-labels.ts';
  import { isGrowing, REFETCH_MS, stampOf, type Facts } from './facts.svelte.ts';
  import type { ListedRun } from './listed-run.ts';
  import { chartedOn, pointsFor, subjectLines, type Charted, type Subject } from './overlay.ts';

  interface Props {
    name: string;
    subjects: Subject<ListedRun>[];
    asBands: boolean;
    axis: Axis;
    smoothing: number;
    facts: Facts;
    /** By the runs' ids. */
    labels: Map<string, string>;
    height: number;
    logX: boolean;
    logY: boolean;
    onscales: (scales: { logX: boolean; logY: boolean }) => void;
    onremove?: () => void;
  }
  let { name, subjects, asBands, axis, smoothing, facts, labels, height, onremove, ...scales }: Props =
    $props();

  type Curves = Map<string, { stamp: string; curve: DrawnCurve | Band }>;

  const { charted, lacking } = $derived(chartedOn(name, subjects, (run, series) => facts.has(run, series)));
  let range = $state.raw<Drawing['range']>();
  const drawing = $derived({ axis, smoothing, range, points: pointsFor(subjects.length) });

  const idsOf = ({ runs }: Charted<ListedRun>) => runs.map(({ id }) => id);
  const keyOf = (subject: Charted<ListedRun>) => idsOf(subject).join();
  const stampFor = ({ series, runs }: Charted<ListedRun>) =>
    JSON.stringify([asBands, drawing, series, runs.map(stampOf)]);
  const isLive = ({ runs }: Charted<ListedRun>) => runs.some(isGrowing);
  const asked = $derived(charted.map(stampFor).join());
  const anyLive = $derived(charted.some(isLive));

  /** Only what is new, has changed or is still growing is fetched. */
  async function fetchCurves(
    signal: AbortSignal,
  ): Promise<{ answers: string; drawing: Drawing; curves: Curves }> {
    const [answers, how, areBands] = [asked, drawing, asBands];
    // eslint-disable-next-line svelte/prefer-svelte-reactivity -- Nothing reads it until it is complete.
    const curves: Curves = new Map();
    const due = charted.flatMap((subject) => {
      const [key, stamp] = [keyOf(subject), stampFor(subject)];
      const earlier = fetched.result?.curves.get(key);
      if (isLive(subject) || earlier?.stamp !== stamp)
        return { key, stamp, ids: idsOf(subject), series: subject.series };
      curves.set(key, earlier);
      return [];
    });
    for (const [series, alike] of groups(due, ({ series }) => series)) {
      const ids = alike.map(({ ids }) => ids);
      const drawn = await (areBands
        ? call('series.bands', { groups: ids, name: series, ...how }, { signal })
        : call('series.curves', { ids: ids.flat(), names: [series], ...how }, { signal }));
      alike.forEach(({ key, stamp }, at) => curves.set(key, { stamp, curve: drawn[at] }));
    }
    return { answers, drawing: how, curves };
  }
  const fetched = live(() => [asked, anyLive && everySecond()], fetchCurves, REFETCH_MS);

  const curves = $derived(
    charted.flatMap((subject) => {
      const curve = fetched.result?.curves.get(keyOf(subject))?.curve;
      return curve ? { subject, curve } : [];
    }),
  );
  const lines = $derived(
    curves.flatMap(({ subject, curve }) => {
      const label = subject.series === name ? subject.label : `${subject.label} (${subject.series})`;
      return subjectLines({ ...subject, label }, curve, subjects.length);
    }),
  );
  const drawnAxis = $derived(fetched.result?.drawing.axis ?? axis);

  /** Runs that have the series, and nothing to place it by. Zoomed in, a run may just lie elsewhere. */
  const unplaced = $derived(
    drawnAxis === 'step' || fetched.result?.drawing.range
      ? []
      : curves.flatMap(({ subject: { label, runs }, curve }) => {
          const missing = runs.length - ('runs' in curve ? curve.runs : Math.sign(curve.x.length));
          return missing > 0 ? ('runs' in curve ? `${plural(missing, 'run')} of ${label}` : label) : [];
        }),
  );
  const isOwn = $derived(subjects.every(({ runs }) => runs.every(({ task }) => task)));
  // A GPU's series count seconds where others count steps.
  const xLabel = $derived(
    AXIS_LABELS[drawnAxis === 'step' && /^gpu\/\d+\//.test(name) ? 'seconds' : drawnAxis],
  );
</script>

<div class="stack overlay" aria-busy={!fetched.problem && fetched.result?.answers !== asked}>
  <Chart
    {...seriesLabels(name, isOwn)}
    {...scales}
    {xLabel}
    {height}
    {lines}
    onzoom={(zoomed) => (range = zoomed)}
  >
    {#snippet actions()}
      {#if onremove}
        <button
          class="quiet"
          aria-label="Remove the chart of {name}"
          title="Remove the chart"
          onclick={onremove}
        >
          <X size={14} />
        </button>
      {/if}
    {/snippet}
  </Chart>
  {#if fetched.problem}<Notice problem={fetched.problem} />{/if}
  {#if lacking.length > 0}
    <p class="muted small">
      Without this series: {formatList(
        lacking.map(({ id, name }) => labels.get(id) ?? name),
        6,
      )}.
    </p>
  {/if}
  {#if unplaced.length > 0}
    <p class="muted small">
      Not drawn, since their logs have no {drawnAxis === 'tokens' ? 'count of tokens' : 'times'}: {formatList(
        unplaced,
        6,
      )}.
    </p>
  {/if}
</div>

<style>
  .overlay {
    gap: var(--space-1);
  }
  p {
    overflow-wrap: anywhere;
  }
</style>
