/** Imports other tools' logs from anywhere in the window. `ImportPanel` shows how it goes. */
class Importing {
  isChoosing = $state(false);
  /** An import that is asked for while another runs takes its turn. */
  readonly waiting = $state<string[][]>([]);
}

export const importing = new Importing();

/** Asks for a path, and imports it. */
export const openImport = (): void => void (importing.isChoosing = true);

export const importPaths = (paths: string[]): void => void importing.waiting.push(paths);
