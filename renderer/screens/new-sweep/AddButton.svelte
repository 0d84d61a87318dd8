<!-- Adds a row to a list of the form, and moves the keyboard's focus into it. -->
<script lang="ts">
  import Plus from '@lucide/svelte/icons/plus';
  import { tick } from 'svelte';

  let { label, onadd, quiet }: { label: string; onadd: () => void; quiet?: boolean } = $props();

  async function add({ currentTarget }: { currentTarget: HTMLElement }) {
    const list = currentTarget.closest('[data-list]');
    const rows = () => [...(list?.querySelectorAll('[data-row]') ?? [])];
    const before = rows();
    onadd();
    await tick();
    const added = rows().filter((row) => !before.includes(row));
    const outermost = added.filter((row) => !added.some((other) => other !== row && other.contains(row)));
    outermost.at(-1)?.querySelector<HTMLElement>('input, select')?.focus();
  }
</script>

<button type="button" class={{ quiet }} onclick={add}><Plus size={quiet ? 13 : 15} />{label}</button>
