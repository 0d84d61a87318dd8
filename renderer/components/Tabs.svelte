<!-- Links between the parts of a screen. The first is the one that a route without a part shows. -->
<script lang="ts">
  interface Props {
    label: string;
    /** Their labels, by their names in routes. */
    tabs: Record<string, string>;
    current: string;
    routeOf: (name: string) => string;
  }
  let { label, tabs, current, routeOf }: Props = $props();
  const showing = $derived(Object.hasOwn(tabs, current) ? current : Object.keys(tabs)[0]);
</script>

<nav aria-label={label}>
  {#each Object.entries(tabs) as [name, text] (name)}
    <a href={routeOf(name)} aria-current={name === showing ? 'page' : undefined}>{text}</a>
  {/each}
</nav>

<style>
  nav {
    display: flex;
    gap: var(--space-5);
    margin-top: calc(-1 * var(--space-2));
    border-bottom: 1px solid var(--line);
  }
  a {
    margin-bottom: -1px;
    padding: 6px 0;
    border-bottom: 2px solid transparent;
    color: var(--muted);
    font-weight: 540;
    text-decoration: none;
  }
  a[aria-current] {
    border-color: var(--accent);
    color: var(--text);
  }
</style>
