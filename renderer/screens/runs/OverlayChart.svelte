<!-- One series of the ticked runs: a line for each, or a mean and a band for each group. -->
<script lang="ts">
  import X from '@lucide/svelte/icons/x';
  import type { Axis, Band, Drawing, DrawnCurve } from '../../../core/metrics/queries.ts';
  import { formatList, plural } from '../../../core/system/units.ts';
  import Chart from '../../components/chart/Chart.svelte';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { everySecond } from '../../lib/poll.ts';
  import { AXIS_LABELS, seriesLabels } from '../../lib/words/metric-labels.ts';
  import { isGrowing, REFETCH_MS, stampOf } from './facts.svelte.ts';
  import type { ListedRun } from './listed-run.ts';
  import { pointsFor, subjectLines, type Subject } from './overlay.ts';

  interface Props {
    name: string;
    subjects: Subject<ListedRun>[];
    asBands: boolean;
    axis: Axis;
    smoothing: number;
    /** The labels of the runs that do not have the series, by their ids. */
    lacking: Map<string, string>;
    height: number;
    logX: boolean;
    logY: boolean;
    onscales: (scales: { logX: boolean; logY: boolean }) => void;
    onremove?: () => void;
  }
  let { name, subjects, asBands, axis, smoothing, lacking, height, onremove, ...scales }: Props = $props();

  let range = $state.raw<Drawing['range']>();
  const drawing = $derived({ axis, smoothing, range, points: pointsFor(subjects.length) });
  const idsOf = ({ runs }: Subject<ListedRun>) => runs.map(({ id }) => id);
  const keyOf = ({ runs }: Subject<ListedRun>) => runs.map(stampOf).join();
  const isLive = ({ runs }: Subject<ListedRun>) => runs.some(isGrowing);
  const manner = $derived(JSON.stringify([asBands, drawing]));
  const asked = $derived(manner + subjects.map(keyOf).join(';'));
  const anyLive = $derived(subjects.some(isLive));

  interface Fetched {
    manner: string;
    drawing: Drawing;
    /** By the ids of each subject's runs. */
    drawn: Map<string, { key: string; curve: DrawnCurve | Band }>;
  }

  const fetched = live(
    () => [asked, anyLive && everySecond()],
    async (signal): Promise<Fetched> => {
      const [now, all] = [{ manner, drawing }, subjects];
      const earlier = fetched.result?.manner === manner ? fetched.result.drawn : undefined;
      const kept = (subject: Subject<ListedRun>) => earlier?.get(idsOf(subject).join());
      const due = all.filter((subject) => isLive(subject) || kept(subject)?.key !== keyOf(subject));
      const curves = await (asBands
        ? call('series.bands', { groups: due.map(idsOf), name, ...drawing }, { signal })
        : call('series.curves', { ids: due.flatMap(idsOf), names: [name], ...drawing }, { signal }));
      const fresh = new Map(due.map((subject, at) => [subject, { key: keyOf(subject), curve: curves[at] }]));
      const drawn = all.flatMap((subject) => {
        const entry = fresh.get(subject) ?? kept(subject);
        return entry ? [[idsOf(subject).join(), entry] as const] : [];
      });
      return { ...now, drawn: new Map(drawn) };
    },
    REFETCH_MS,
  );

  const curves = $derived(
    subjects.flatMap((subject) => {
      const curve = fetched.result?.drawn.get(idsOf(subject).join())?.curve;
      return curve ? { subject, curve } : [];
    }),
  );
  const lines = $derived(
    curves.flatMap(({ subject, curve }) => subjectLines(subject, curve, subjects.length)),
  );
  const drawnAxis = $derived(fetched.result?.drawing.axis ?? axis);

  /** Runs that have the series, and nothing to place it by. Zoomed in, a run may just lie elsewhere. */
  const unplaced = $derived(
    drawnAxis === 'step' || fetched.result?.drawing.range
      ? []
      : curves.flatMap(({ subject: { label, runs }, curve }) => {
          const having = runs.filter(({ id }) => !lacking.has(id)).length;
          const missing = having - ('runs' in curve ? curve.runs : Math.sign(curve.x.length));
          return missing > 0 ? ('runs' in curve ? `${plural(missing, 'run')} of ${label}` : label) : [];
        }),
  );
  const isOwn = $derived(subjects.every(({ runs }) => runs.every(({ task }) => task)));
  // A GPU's series count seconds where others count steps.
  const xLabel = $derived(
    AXIS_LABELS[drawnAxis === 'step' && /^gpu\/\d+\//.test(name) ? 'seconds' : drawnAxis],
  );
</script>

<div class="stack overlay">
  <Chart
    {...seriesLabels(name, isOwn)}
    {...scales}
    {xLabel}
    {height}
    {lines}
    onzoom={(zoomed) => (range = zoomed)}
  >
    {#snippet detail()}
      {#if onremove}
        <button
          class="quiet remove"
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
  {#if lacking.size > 0}
    <p class="muted small">Without this series: {formatList([...lacking.values()], 6)}.</p>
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
  .remove {
    order: 1;
  }
  p {
    overflow-wrap: anywhere;
  }
</style>
