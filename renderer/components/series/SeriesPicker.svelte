<!-- Chooses a series by its name, from a list that is grouped by prefix and narrows as the user types. -->
<script lang="ts">
  import { groupByPrefix, nameMatcher } from '../../../core/charts/series-names.ts';
  import { formatInteger } from '../../../core/system/units.ts';

  interface Props {
    label: string;
    names: string[];
    /** Shown while the list is closed. Without it, the field is for adding, and shows its label. */
    value?: string;
    /** Further names that are ticked in the list. */
    chosen?: string[];
    onpick: (name: string) => void;
  }
  let { label, names, value = '', chosen = [], onpick }: Props = $props();
  const id = $props.id();

  const MOST_OPTIONS = 200;
  let isOpen = $state(false);
  let query = $state('');
  let active = $state(0);

  const sorted = $derived(groupByPrefix(names).flatMap((group) => group.names));
  const matching = $derived(sorted.filter(nameMatcher(query)));
  const options = $derived(matching.slice(0, MOST_OPTIONS));

  function open() {
    if (isOpen) return;
    [isOpen, query] = [true, ''];
    active = Math.max(0, options.indexOf(value));
  }

  function pick(name: string) {
    isOpen = false;
    onpick(name);
  }

  function type(text: string) {
    [isOpen, query] = [true, text];
    active = Math.max(0, options.indexOf(text));
  }

  function press(event: KeyboardEvent) {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!isOpen) {
      // What is typed starts a search, and is not added to the name that is shown.
      if (event.key.length === 1) (event.currentTarget as HTMLInputElement).select();
      if (!move && event.key !== 'Enter') return;
      open();
    } else if (move) active = (active + move + options.length) % Math.max(1, options.length);
    else if (event.key === 'Enter' && active < options.length) pick(options[active]);
    else if (event.key === 'Escape') isOpen = false;
    else return;
    event.preventDefault();
  }
</script>

<div class="picker">
  <input
    role="combobox"
    aria-label={label}
    aria-expanded={isOpen}
    aria-controls={isOpen ? id : undefined}
    aria-autocomplete="list"
    aria-activedescendant={isOpen && active < options.length ? `${id}-${active}` : undefined}
    autocomplete="off"
    spellcheck="false"
    placeholder={value || label}
    title={value}
    value={isOpen ? query : value}
    oninput={({ currentTarget }) => type(currentTarget.value)}
    onclick={open}
    onkeydown={press}
    onblur={() => (isOpen = false)}
  />
  {#if isOpen}
    <div class="list">
      <!-- The field keeps the focus. -->
      <div
        {id}
        role="listbox"
        aria-label="Names"
        tabindex="-1"
        onmousedown={(event) => event.preventDefault()}
      >
        {#each groupByPrefix(options) as group (group.prefix)}
          <div role="group" aria-label={group.prefix || 'No prefix'}>
            {#if group.prefix}<div class="prefix muted small truncate" aria-hidden="true">
                {group.prefix}
              </div>{/if}
            {#each group.names as name (name)}
              {const at = $derived(options.indexOf(name))}
              <!-- svelte-ignore a11y_click_events_have_key_events (the field takes the keys) -->
              <div
                id="{id}-{at}"
                role="option"
                tabindex="-1"
                class={['truncate', { active: at === active }]}
                aria-selected={name === value || chosen.includes(name)}
                title={name}
                onclick={() => pick(name)}
                {@attach (option) => void (at === active && option.scrollIntoView({ block: 'nearest' }))}
              >
                {name}
              </div>
            {/each}
          </div>
        {/each}
      </div>
      {#if matching.length === 0}<p class="muted small">No series has such a name.</p>
      {:else if matching.length > options.length}<p class="muted small">
          Type to search {formatInteger(matching.length - options.length)} more.
        </p>{/if}
    </div>
  {/if}
</div>

<style>
  .picker {
    position: relative;
    flex: 0 1 240px;
    min-width: 120px;
  }
  input {
    text-overflow: ellipsis;
  }
  .list {
    position: absolute;
    z-index: 5;
    top: calc(100% + 2px);
    width: max-content;
    min-width: 100%;
    max-width: 420px;
    border: 1px solid var(--line-strong);
    border-radius: var(--radius);
    background: var(--panel);
    box-shadow: var(--shadow);
    overflow: hidden;
  }
  [role='listbox'] {
    max-height: 280px;
    overflow-y: auto;
  }
  [role='option'],
  .prefix,
  p {
    padding: 3px var(--space-2);
  }
  [role='option'] {
    position: relative;
    padding-left: var(--space-5);
    cursor: pointer;
  }
  [role='option']:hover,
  .active {
    background: var(--accent-wash);
  }
  [aria-selected='true']::before {
    content: '✓' / '';
    position: absolute;
    left: var(--space-2);
  }
</style>
