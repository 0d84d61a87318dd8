/** The screens and forms that the sidebar, the menu and the keyboard shortcuts open. */

export interface Destination {
  label: string;
  route: string;
  /** Pressed after G, in any host. */
  key: string;
  /** Pressed with Ctrl or Cmd. Only the desktop has these: a browser keeps them for itself. */
  chord: string;
}

export const SCREENS = [
  { label: 'Runs', route: '#/runs', key: 'R', chord: '1' },
  { label: 'Sweeps', route: '#/sweeps', key: 'S', chord: '2' },
  { label: 'Servers', route: '#/servers', key: 'V', chord: '3' },
  { label: 'Weights', route: '#/weights', key: 'W', chord: '4' },
  { label: 'Benchmarks', route: '#/benchmarks', key: 'B', chord: '5' },
  { label: 'Playground', route: '#/playground', key: 'P', chord: '6' },
  { label: 'Engine', route: '#/engine', key: 'E', chord: '7' },
  { label: 'Settings', route: '#/settings', key: ',', chord: ',' },
] as const satisfies Destination[];

export const FORMS: Destination[] = [
  { label: 'New run', route: '#/runs/new', key: 'N', chord: 'N' },
  { label: 'New sweep', route: '#/sweeps/new', key: 'D', chord: 'Shift+N' },
  { label: 'Launch a command', route: '#/servers/launch', key: 'L', chord: 'L' },
];

/** Not a screen: it opens the list of shortcuts over the one that is showing. */
export const SHORTCUTS_ROUTE = 'shortcuts';
