/** For the benchmarks of a GPU, which are commands with options and parts of their own. */
import { InvalidArgumentError } from 'commander';

export function count(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number above 0.');
}

/** Runs a part if it is among `only`. One that fails costs only its own figures, since time on a card may be short. */
export const partRunner =
  (only: string[]) =>
  async (name: string, work: () => Promise<void> | void): Promise<void> => {
    if (!only.includes(name)) return;
    try {
      await work();
    } catch (error) {
      console.error(`The part ${name} failed: ${(error as Error).message}\n`);
      process.exitCode = 1;
    }
  };
