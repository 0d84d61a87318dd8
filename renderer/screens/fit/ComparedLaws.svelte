<!-- The laws of a table's recipes on one chart, and the compute that each saves over the control. -->
<script lang="ts">
  import { lawsFigure, savingText } from '../../../core/scaling/compare.ts';
  import type { GroupedFits } from '../../../core/scaling/groups.ts';
  import Notes from '../../components/Notes.svelte';
  import Chart from '../../components/chart/Chart.svelte';
  import LawPanel from '../../components/scaling/LawPanel.svelte';

  let { fits, comparisons, notes }: GroupedFits = $props();
</script>

<section class="panel stack" aria-label="Compute at equal loss">
  <h2>Compute at equal loss</h2>
  {#each comparisons as comparison (comparison.other)}
    <p class="figures">{savingText(comparison)}</p>
    <Notes notes={comparison.notes} />
  {/each}
  <Notes {notes} />
  <Chart {...lawsFigure(fits)} height={300} />
</section>
{#each fits as { name, fit, points } (name)}
  <LawPanel title="Scaling law of {name}" fit={{ result: fit, busy: false }} {points} notes={[]} />
{/each}
