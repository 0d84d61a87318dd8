<!-- One varied key, its values, and whether they share a trunk. -->
<script lang="ts">
  import { sort } from 'd3-array';
  import { keyLabel, settingOf, sharesTrunk } from '../../../core/sweep/design/keys.ts';
  import { valueText } from '../../../core/sweep/design/value-text.ts';
  import type { Problem } from '../../../core/system/errors.ts';
  import { FIELDS } from '../../../core/train/settings/settings.ts';
  import Field from '../../components/Field.svelte';
  import PickButton from '../../components/files/PickButton.svelte';
  import PathList from './PathList.svelte';
  import RemoveButton from './RemoveButton.svelte';
  import { firstValues, keysFor } from './new-variants.ts';
  import type { SweepDraft } from './sweep-draft.svelte.ts';
  import { takesPaths, type VaryRow } from './vary-texts.ts';

  interface Props {
    draft: SweepDraft;
    row: VaryRow;
    at: number;
    /** The plan's. It shows here too if it names this key. */
    problem?: Pick<Problem, 'message' | 'hint'> | null;
  }
  let { draft, row = $bindable(), at, problem: ofPlan }: Props = $props();

  const key = $derived(row.key.trim());
  const label = $derived(key ? `${draft.own ? keyLabel(key) : key}: values` : 'Values');
  const keys = $derived(keysFor(draft));
  const isNamed = $derived(
    key && ofPlan?.message.includes('“Varied settings”') && ofPlan.message.split(/[^\w]/).includes(key),
  );
  const problem = $derived(draft.compared.vary.at(at) ?? (isNamed ? ofPlan : undefined));
  const { trainer } = $derived(draft.grid.request);
  const sharing = $derived(
    !key || (!draft.own && !trainer)
      ? ''
      : key === 'steps' || sharesTrunk(key, trainer)
        ? 'Its values share the trunk.'
        : 'Each value has trunks of its own.',
  );
  const name = $derived(draft.own ? settingOf(key) : undefined);
  const kinds = $derived(name && FIELDS[name].choices?.join(', '));
  const help = $derived(
    `${key === 'mix' && draft.own ? 'Each as 7:3. ' : kinds ? `Of ${kinds}. ` : ''}The first is the control.`,
  );
  const add = (paths: string[]) => row.paths.push(...paths.map((path) => [path]));
</script>

<div class="vary" role="group" aria-label="Varied setting {at + 1}" data-row>
  {#if draft.own}
    <Field
      label="Setting"
      help={sharing}
      choices={sort(new Set([row.key, ...keys]), keyLabel).map((each) => [each, keyLabel(each)])}
      bind:value={() => row.key, (next) => Object.assign(row, firstValues(draft, next))}
    />
  {:else}
    <Field
      label="Variable"
      help={sharing || 'A placeholder of the commands.'}
      problem={key ? undefined : problem?.hint}
      suggestions={keys}
      bind:value={row.key}
    />
  {/if}
  {#if !takesPaths(key, !draft.own)}
    <Field
      {label}
      {help}
      rows={row.text.includes('\n') ? row.text.split('\n').length : undefined}
      problem={(key && problem?.hint) || undefined}
      bind:value={row.text}
    />
  {:else if key === 'data' && draft.where.readsThere}
    <Field
      {label}
      help="Paths on the server, a value a line. {help}"
      rows={Math.max(2, row.paths.length)}
      problem={problem?.hint}
      bind:value={
        () => row.paths.map((paths) => paths.join(' + ')).join('\n'),
        (text) => (row.paths = text.split('\n').map((line) => line.split(' + ')))
      }
    />
  {:else}
    <div class="stack paths" data-list>
      <strong>{label}</strong>
      <PathList
        paths={row.paths.map((paths) => valueText(key, paths))}
        owner="the varied values"
        problem={problem?.hint}
        onremove={(index) => row.paths.splice(index, 1)}
      />
      <div class="row" data-adds>
        {#if key === 'data'}<PickButton kind="files" orFolders label="Files" onpick={add} />{/if}
        <PickButton kind="folder" label="Folder" onpick={add} />
      </div>
      <p class="muted small">Each is one value. {help}</p>
    </div>
  {/if}
  <div class="tools">
    <RemoveButton label="varied setting {at + 1}" onremove={() => draft.variants.vary.splice(at, 1)} />
  </div>
</div>

<style>
  .vary {
    display: grid;
    grid-template-columns: minmax(0, 2fr) minmax(0, 3fr) auto;
    align-items: start;
    gap: var(--space-2);
  }
  .paths {
    gap: 3px;
  }
  strong {
    font-weight: 540;
  }
  .tools {
    margin-top: 25px;
  }
</style>
