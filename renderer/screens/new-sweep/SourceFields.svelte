<!-- The fields that say where one of an external trainer's numbers is, once the kind of place is chosen. -->
<script lang="ts">
  import Field from '../../components/Field.svelte';
  import { TAKEN, type SourceTexts } from './command-texts.ts';

  interface Props {
    source: SourceTexts;
    label: string;
    /** Examples of a series' name and of a pattern. */
    series: string;
    pattern: string;
    /** Shown at a field that is empty. */
    problem?: string;
  }
  let { source = $bindable(), label, series, pattern, problem }: Props = $props();
  const ifEmpty = (text: string) => (text.trim() ? undefined : problem);
</script>

{#if source.how === 'series'}
  <Field
    label="{label}: series"
    help="Its name, as it is logged."
    placeholder={series}
    problem={ifEmpty(source.text)}
    bind:value={source.text}
  />
{:else if source.how === 'pattern'}
  <Field
    label="{label}: pattern"
    placeholder={pattern}
    problem={ifEmpty(source.text)}
    bind:value={source.text}
  />
{:else if source.how === 'csv'}
  <Field
    label="{label}: file"
    placeholder={'{out}/metrics.csv'}
    problem={ifEmpty(source.text)}
    bind:value={source.text}
  />
  <Field label="{label}: column" problem={ifEmpty(source.column)} bind:value={source.column} />
{/if}
{#if source.how && source.how !== 'number'}
  <Field label="{label}: value" choices={TAKEN} bind:value={source.take} />
{/if}
