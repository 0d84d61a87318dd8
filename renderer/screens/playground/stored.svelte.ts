/** State of the playground that outlives a reload. */

/** What was stored under `key` overrules `defaults`, field by field. */
export function stored<T extends object>(key: string, defaults: T): T {
  const state = $state({ ...defaults, ...(JSON.parse(localStorage.getItem(key) ?? '{}') as Partial<T>) });
  $effect.root(() => {
    $effect(() => localStorage.setItem(key, JSON.stringify(state)));
  });
  return state;
}
