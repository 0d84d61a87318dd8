<!-- One recipe, decay or stage. -->
<script lang="ts">
  import ArrowUp from '@lucide/svelte/icons/arrow-up';
  import { untrack } from 'svelte';
  import { allowedSettings, type Kind } from '../../../core/sweep/design/changes.ts';
  import type { Problem } from '../../../core/system/errors.ts';
  import { PRESETS, type Preset } from '../../../core/train/settings/presets.ts';
  import type { SettingName } from '../../../core/train/settings/settings.ts';
  import Field from '../../components/Field.svelte';
  import ChangeCommand from './ChangeCommand.svelte';
  import PathList from './PathList.svelte';
  import PathsField from './PathsField.svelte';
  import RemoveButton from './RemoveButton.svelte';
  import SettingRows from './SettingRows.svelte';
  import { changeTexts, pathsOf, type ChangeTexts, type SettingRow } from './change-texts.ts';
  import { sharedSettings } from './new-variants.ts';
  import type { SweepDraft } from './sweep-draft.svelte.ts';

  interface Props {
    draft: SweepDraft;
    kind: Kind;
    texts: ChangeTexts;
    at: number;
    /** The plan's. It shows here too if it names this one. */
    problem?: Pick<Problem, 'message' | 'hint'> | null;
  }
  let { draft, kind, texts = $bindable(), at, problem }: Props = $props();

  const TITLES = { recipe: 'Recipe', decay: 'Decay', stage: 'Stage' };
  const list = $derived(draft.variants[kind]);
  const problems = $derived(draft.compared[kind].at(at) ?? {});
  const owner = $derived(`${kind} ${at + 1}`);
  const title = $derived(`${TITLES[kind]} ${at + 1}`);
  const isNamed = $derived(
    [`${kind} "${texts.name.trim()}"`, kind === 'decay' && `"${texts.name.trim()}":`].some(
      (name) => name && problem?.message.includes(name),
    ),
  );

  const FIRST: Record<Kind, SettingName[]> = {
    recipe: ['lr', 'optimizer', 'arch'],
    decay: [],
    stage: ['lr'],
  };
  const allowed = $derived.by(() => {
    const all = allowedSettings(kind, !draft.own).filter(
      (name) =>
        (kind === 'stage' || !draft.isVaried(name)) &&
        !(draft.own && draft.isInherited(name)) &&
        !(draft.branchesOff && kind !== 'stage' && (name === 'decayRatio' || name === 'minDecay')),
    );
    return [...new Set([...FIRST[kind].filter((name) => all.includes(name)), ...all])];
  });
  const shared = $derived(sharedSettings(draft));

  const rowsOf = ({ settings }: Preset) =>
    changeTexts({ name: '', settings }, []).settings.filter(({ name }) => allowed.includes(name));
  const presets = $derived(PRESETS.filter((preset) => rowsOf(preset).length > 0));
  const presetOf = (rows: SettingRow[]) =>
    presets.find((preset) => JSON.stringify(rowsOf(preset)) === JSON.stringify(rows));
  function usePreset(id: string) {
    const preset = presets.find((each) => each.id === id);
    texts.settings = preset ? rowsOf(preset) : [];
  }

  const paths = $derived(pathsOf(texts, draft.trunkPaths));
  const hasText = $derived(paths !== draft.trunkPaths);
  const isTyped = $derived(draft.where.readsThere);
  const isMixed = $derived(paths.some((path) => texts.shares[path]?.trim()));
  const blank = (path: string) => (isMixed ? '' : (!hasText && draft.shares[path]) || 'by size');
  const isOpen = untrack(() => Boolean(texts.field || texts.encoding || texts.valData.length > 0));
</script>

<div class={['stack', 'card', { faulty: isNamed }]} role="group" aria-label={title} data-row>
  <div class="row top">
    <div class="grow">
      <Field
        label="{title}{kind !== 'stage' && at === 0 && list.length > 1 ? ' (the control)' : ''}"
        placeholder="Its name"
        problem={problems.name?.hint}
        bind:value={texts.name}
      />
    </div>
    {#if kind === 'stage'}
      <div class="length">
        <Field
          label="Length in {texts.settings.find(({ name }) => name === 'unit')?.text ?? 'steps'}"
          help={draft.own ? undefined : 'For {steps}.'}
          problem={problems.steps?.hint}
          bind:value={texts.steps}
        />
      </div>
    {/if}
    {#if kind === 'recipe' && draft.own}
      <div class="length">
        <Field
          label="Its preset"
          choices={[['', 'No preset'], ...presets.map(({ id, name }): [string, string] => [id, name])]}
          bind:value={() => presetOf(texts.settings)?.id ?? '', usePreset}
        />
      </div>
    {/if}
    <div class="row tools">
      {#if at > 0}
        <button
          type="button"
          class="quiet"
          aria-label="Move {owner} up"
          title="Move up"
          onclick={() => list.splice(at - 1, 2, list[at], list[at - 1])}
        >
          <ArrowUp size={14} />
        </button>
      {/if}
      <RemoveButton label={owner} onremove={() => list.splice(at, 1)} />
    </div>
  </div>
  {#if !draft.own}
    <ChangeCommand {kind} bind:texts {problems} />
  {:else if kind !== 'recipe'}
    <PathsField
      label="Its text"
      help={hasText ? 'In place of the trunk’s.' : 'The trunk’s, unless you choose another.'}
      {isTyped}
      bind:paths={texts.data}
    >
      <PathList
        paths={hasText || paths.length > 1 ? paths : []}
        {owner}
        {blank}
        shares={texts.shares}
        onshare={(path, text) => (texts.shares[path] = text)}
        problem={problems.shares?.hint}
        onremove={hasText && !isTyped ? (index) => texts.data.splice(index, 1) : undefined}
      />
    </PathsField>
  {/if}
  {#if draft.own && kind !== 'recipe' && (hasText || isOpen || kind === 'stage' || texts.field || texts.encoding)}
    <details open={isOpen}>
      <summary class="small">More about its text</summary>
      <div class="stack more">
        {#if kind === 'stage'}
          <PathsField
            label="Its validation text"
            help="Otherwise the trunk’s."
            {isTyped}
            bind:paths={texts.valData}
          >
            <PathList
              paths={isTyped ? [] : texts.valData}
              {owner}
              onremove={(index) => texts.valData.splice(index, 1)}
            />
          </PathsField>
        {/if}
        <div class="pair">
          <Field
            label="Its field"
            help="That of each record’s text."
            placeholder="The trunk’s"
            bind:value={texts.field}
          />
          <Field
            label="Its encoding"
            help="For files that are not Unicode."
            placeholder="The trunk’s"
            bind:value={texts.encoding}
          />
        </div>
      </div>
    </details>
  {/if}
  <SettingRows bind:rows={texts.settings} {owner} {allowed} {shared} {problems} />
  {#if isNamed}<p class="small fault">{problem?.message} {problem?.hint}</p>{/if}
</div>

<style>
  .card {
    gap: var(--space-2);
    padding: var(--space-3);
    border: 1px solid var(--line);
    border-radius: var(--radius);
  }
  .faulty {
    border-color: var(--bad);
  }
  .fault {
    color: var(--bad);
    overflow-wrap: anywhere;
  }
  .top {
    align-items: start;
  }
  .length {
    width: 120px;
  }
  .tools {
    gap: 0;
    margin-top: 25px;
  }
  .more {
    margin-top: var(--space-2);
  }
</style>
