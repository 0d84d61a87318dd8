<!-- One of a form's settings. It is left out until the choice that it belongs to is made. -->
<script lang="ts">
  import {
    FIELDS,
    type SettingName,
    type SettingProblem,
    type Settings,
  } from '../../../core/train/settings/settings.ts';
  import Field from '../Field.svelte';
  import type { TrainingForm } from './form.svelte.ts';

  interface Props {
    form: TrainingForm;
    name: SettingName;
    problems: SettingProblem[];
    /** What a blank field stands for. */
    effective: Partial<Settings>;
    /** In place of the setting's own. */
    help?: string;
  }
  let { form, name, problems, effective, help }: Props = $props();
  const { label, choices } = $derived(FIELDS[name]);
</script>

{#if form.applies(name) && form.isInherited(name)}
  <Field {label} help="Fixed by the checkpoint." value={String(effective[name] ?? '')} disabled />
{:else if form.applies(name)}
  <Field
    {label}
    help={help ?? FIELDS[name].help}
    choices={choices?.map(String)}
    placeholder={Number.isNaN(effective[name]) ? '' : String(effective[name] ?? '')}
    problem={form.typingProblem(name) ?? problems.find((problem) => problem.name === name)?.hint}
    bind:value={() => form.texts[name], (text) => form.type(name, text)}
  />
{/if}
