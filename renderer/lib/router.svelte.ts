/** Routes live in the URL's hash, which both hosts leave alone. */

export const routes = {
  runs: '#/runs',
  newRun: '#/runs/new',
  run: (id: string) => `#/runs/${id}`,
  playground: '#/playground',
  playgroundOn: (checkpoint: string) => `#/playground/${encodeURIComponent(checkpoint)}`,
  engine: '#/engine',
};

function parse(hash: string): { section: string; argument: string } {
  const [, section = 'runs', argument = ''] = hash.split('/');
  try {
    return { section, argument: decodeURIComponent(argument) };
  } catch {
    return { section, argument: '' };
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
