<!-- One of a form's settings. It is left out until the choice that it belongs to is made. -->
<script lang="ts">
  import {
    FIELDS,
    isSwitch,
    type SettingName,
    type SettingProblem,
    type Settings,
  } from '../../../core/train/settings/settings.ts';
  import Field from '../Field.svelte';
  import TokenizerField from './TokenizerField.svelte';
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
  const id = $props.id();
  const { label, choices } = $derived(FIELDS[name]);
  const standard = $derived(form.parent.result?.inherited[name] ?? effective[name]);
  const blank = $derived<[string, string][]>(
    form.texts[name] ? [] : [['', `${standard ?? ''} (${form.initFrom ? 'inherited' : 'default'})`]],
  );
</script>

{#if form.applies(name) && form.isInherited(name)}
  <Field
    {label}
    help="Fixed by the checkpoint."
    value={String(form.parent.result?.inherited[name] ?? '')}
    disabled
  />
{:else if form.applies(name) && isSwitch(FIELDS[name])}
  <div>
    <label class="row">
      <input
        type="checkbox"
        aria-describedby={id}
        bind:checked={() => form.texts[name] === 'true', (checked) => form.type(name, String(checked))}
      />{label}
    </label>
    <p {id} class="small muted">{help ?? FIELDS[name].help}</p>
  </div>
{:else if form.applies(name) && name === 'tokenizer'}
  <TokenizerField {form} />
{:else if form.applies(name)}
  <Field
    {label}
    help={help ?? FIELDS[name].help}
    choices={choices && [...blank, ...choices.map(String)]}
    placeholder={Number.isNaN(standard) ? '' : String(standard ?? '')}
    problem={form.typingProblem(name) ?? problems.find((problem) => problem.name === name)?.hint}
    bind:value={() => form.texts[name], (text) => form.type(name, text)}
  />
{/if}

<style>
  label {
    height: var(--control-height);
    margin: 22px 0 3px;
    font-weight: 540;
  }
  input {
    margin: 0;
  }
  p {
    line-height: 1.35;
  }
</style>
