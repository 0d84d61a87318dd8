<!-- A labelled input or choice, with a line of help that a problem replaces. -->
<script lang="ts">
  import { problemAt } from '../lib/words/field-problems.svelte.ts';
  import { inWindowWords, shownLabels } from '../lib/words/in-window-words.ts';

  interface Props {
    label: string;
    value: string;
    help?: string;
    /** Without one, the field shows the remedy of any notice on the screen that names its setting. */
    problem?: string;
    /** Values, or [value, text] pairs. */
    choices?: (string | [string, string])[];
    /** Offered while the user types. */
    suggestions?: string[];
    placeholder?: string;
    disabled?: boolean;
    /** For code of several lines. */
    rows?: number;
  }
  let {
    label,
    value = $bindable(),
    help,
    problem: ownProblem,
    choices,
    suggestions,
    placeholder,
    disabled,
    rows,
  }: Props = $props();
  const id = $props.id();

  const noticed = $derived(problemAt(label));
  /** A problem leaves the field once the user edits it, though its notice may stay until the next try. */
  let answered = $state.raw<typeof noticed>();
  const problem = $derived(
    ownProblem ?? (noticed !== answered ? noticed?.hint || noticed?.message : undefined),
  );

  $effect(() => {
    const entry = { label };
    shownLabels.add(entry);
    return () => shownLabels.delete(entry);
  });

  function unfold(field: HTMLElement) {
    if (problem !== undefined) field.closest('details')?.setAttribute('open', '');
  }

  const shared = $derived({
    id,
    disabled,
    'aria-describedby': `${id}-help`,
    'aria-invalid': problem !== undefined,
    oninput: () => (answered = noticed),
  });
</script>

<div class="field" {@attach unfold}>
  <label for={id}>{label}</label>
  {#if choices}
    <select {...shared} bind:value>
      {#each choices.map( (choice) => (typeof choice === 'string' ? [choice, choice] : choice) ) as [option, text] (option)}
        <option value={option}>{text}</option>
      {/each}
    </select>
  {:else if rows}
    <textarea {...shared} {rows} {placeholder} spellcheck="false" bind:value></textarea>
  {:else}
    <input
      {...shared}
      class="figures"
      {placeholder}
      list={suggestions && `${id}-list`}
      autocomplete="off"
      spellcheck="false"
      bind:value
    />
    {#if suggestions}<datalist id="{id}-list">
        {#each suggestions as suggestion (suggestion)}<option value={suggestion}></option>{/each}
      </datalist>{/if}
  {/if}
  <p id="{id}-help" class={['small', { muted: !problem, problem }]}>{inWindowWords(problem ?? help ?? '')}</p>
</div>

<style>
  .field {
    display: flex;
    flex-direction: column;
    gap: 3px;
    min-width: 0;
  }
  textarea {
    font: var(--small) / 1.55 var(--mono);
    resize: vertical;
  }
  label {
    font-weight: 540;
  }
  p {
    line-height: 1.35;
    overflow-wrap: anywhere;
  }
  .problem {
    color: var(--bad);
  }
</style>
