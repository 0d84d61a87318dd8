<!-- The links to the screens. -->
<script lang="ts">
  import ChartLine from '@lucide/svelte/icons/chart-spline';
  import Cpu from '@lucide/svelte/icons/cpu';
  import GitBranch from '@lucide/svelte/icons/git-branch';
  import Grid from '@lucide/svelte/icons/grid-3x3';
  import PenLine from '@lucide/svelte/icons/pen-line';
  import Server from '@lucide/svelte/icons/server';
  import Settings from '@lucide/svelte/icons/settings';
  import Table from '@lucide/svelte/icons/table-2';
  import { SCREENS } from '../../core/system/window/destinations.ts';
  import icon from '../../resources/icon.svg';
  import { router } from '../lib/router.svelte.ts';

  const ICONS = {
    Runs: ChartLine,
    Sweeps: GitBranch,
    Servers: Server,
    Weights: Grid,
    Benchmarks: Table,
    Playground: PenLine,
    Engine: Cpu,
    Settings,
  };
</script>

<nav aria-label="Screens">
  <p class="row brand"><img src={icon} alt="" width="22" height="22" /><span>Anneal</span></p>
  {#each SCREENS as { label, route: href } (href)}
    {const Icon = $derived(ICONS[label])}
    <a
      class="row"
      {href}
      title={label}
      aria-current={href === `#/${router.current.section}` ? 'page' : undefined}
    >
      <Icon size={16} /><span>{label}</span>
    </a>
  {/each}
</nav>

<style>
  nav {
    display: flex;
    flex-direction: column;
    gap: 2px;
    padding: var(--space-5) var(--space-3);
    border-right: 1px solid var(--line);
    background: var(--panel);
  }
  .brand {
    padding: var(--space-1) var(--space-2) var(--space-4);
    font-size: 15px;
    font-weight: 640;
  }
  a {
    padding: 6px 11px;
    border-radius: var(--radius);
    color: var(--muted);
    font-weight: 540;
    text-decoration: none;
  }
  a:last-child {
    margin-top: auto;
  }
  a:hover {
    background: var(--sunken);
  }
  a[aria-current] {
    background: var(--accent-wash);
    color: var(--accent);
  }
  /* In half a laptop's screen, the icons alone. The names stay for screen readers. */
  @media (width < 1000px) {
    span {
      position: absolute;
      clip-path: inset(50%);
    }
  }
</style>
