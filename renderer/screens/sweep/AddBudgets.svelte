<!-- Asks for more budgets, and says what they will take. -->
<script lang="ts">
  import type { SweepRequest } from '../../../core/sweep/design/schema.ts';
  import type { SweepReport } from '../../../core/sweep/results/report.ts';
  import { formatInteger, plural } from '../../../core/system/units.ts';
  import Dialog from '../../components/Dialog.svelte';
  import Field from '../../components/Field.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { attempt } from '../../lib/attempt.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { BUDGETS, readTypedList } from '../new-sweep/typed-lists.ts';

  interface Props {
    report: SweepReport;
    onstart: (request: SweepRequest) => void;
    onclose: () => void;
  }
  let { report, onstart, onclose }: Props = $props();
  let text = $state('');

  const budgets = $derived(attempt(() => readTypedList(text, BUDGETS)));
  const planning = live(
    () => text,
    async (signal) => {
      const typed = text;
      if (!budgets.value?.length) return undefined;
      const request = { out: report.folder, data: [], settings: {}, budgets: budgets.value, adds: true };
      return { typed, request, ...(await call('sweeps.plan', request, { signal })) };
    },
    150,
  );
  const planned = $derived(planning.result);
  const problem = $derived(planning.problem ?? planned?.obstacle);

  function confirm() {
    if (planned) onstart(planned.request);
    onclose();
  }
</script>

<Dialog
  title="Add budgets"
  confirm="Add"
  disabled={planned?.typed !== text || !!problem}
  onconfirm={confirm}
  {onclose}
>
  <Field
    label="Budgets"
    help="In {report.record.settings.unit}. Each trunk is extended, or replayed from its nearest checkpoint."
    problem={budgets.problem && `${budgets.problem.message} ${budgets.problem.hint}`}
    bind:value={text}
  />
  {#if problem}
    <Notice {problem} />
  {:else if planned}
    <p class="figures">
      Branches at {planned.plan.budgets?.branches.map(({ branch }) => formatInteger(branch)).join(' · ')}:
      {plural(planned.jobs.length, 'job')} to run.
    </p>
    <Notes notes={planned.plan.notes} />
  {/if}
</Dialog>
