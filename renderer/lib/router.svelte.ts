/** Routes live in the URL's hash, which both hosts leave alone. */

export const routes = {
  runs: '#/runs',
  newRun: '#/runs/new',
  run: (id: string) => `#/runs/${id}`,
  sweeps: '#/sweeps',
  newSweep: '#/sweeps/new',
  sweep: (id: string) => `#/sweeps/${id}`,
  fit: '#/sweeps/fit',
  fitOn: (table: string) => `#/sweeps/fit/${encodeURIComponent(table)}`,
  playground: '#/playground',
  playgroundOn: (checkpoint: string, tab = '') =>
    `#/playground/${encodeURIComponent(checkpoint)}${tab && `/${tab}`}`,
  weights: '#/weights',
  weightsOn: (model: string, tab = 'look') => `#/weights/${encodeURIComponent(model)}/${tab}`,
  benchmarks: '#/benchmarks',
  table: (name: string, tab = 'charts') => `#/benchmarks/${encodeURIComponent(name)}/${tab}`,
  servers: '#/servers',
  launch: '#/servers/launch',
  engine: '#/engine',
};

function parse(hash: string): { section: string; argument: string; detail: string } {
  const [, section = 'runs', argument = '', detail = ''] = hash.split('/');
  try {
    return { section, argument: decodeURIComponent(argument), detail: decodeURIComponent(detail) };
  } catch {
    return { section, argument: '', detail: '' };
  }
}

class Router {
  current = $state.raw(parse(location.hash));

  constructor() {
    addEventListener('hashchange', () => (this.current = parse(location.hash)));
  }

  go(route: string): void {
    location.hash = route;
  }
}

export const router = new Router();
