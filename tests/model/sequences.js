/**
 * Does random operations on a workspace, among the user's own files, and checks after each that nothing is lost. As a
 * script, under a Node that runs TypeScript, `sequences.js COUNT FIRST_SEED` runs that many sequences.
 */
import '../support/quick.js';
import { cleanUp } from '../support/scratch.js';
import { JOB_OPERATIONS, kill } from './job-operations.js';
import { TABLE_OPERATIONS } from './table-operations.js';
import { openLab, World } from './world.js';

const OPERATIONS = Object.entries({ ...JOB_OPERATIONS, ...TABLE_OPERATIONS });
export const OPERATION_NAMES = OPERATIONS.map(([name]) => name);
const WEIGHTED = OPERATIONS.flatMap(([name, [act, weight]]) => Array(2 * weight).fill({ name, act }));

/** Returns the names of the operations that it did. A failure's message lists them, with the seed that repeats them. */
export async function runSequence(lab, seed, length = 12) {
  const world = new World(lab, seed);
  const done = [];
  try {
    while (done.length < length) {
      const { name, act } = world.pick(WEIGHTED);
      done.push({ name, what: '(it failed)' });
      const what = await act(world);
      if (what === undefined) done.pop();
      else {
        done.at(-1).what = what;
        await world.check();
      }
    }
    return done.map(({ name }) => name);
  } catch (cause) {
    const steps = done.map(({ name, what }) => `  ${name}: ${what}\n`).join('');
    throw new Error(`With the seed ${seed}, after\n${steps}${cause.message}`, { cause });
  } finally {
    for (const work of world.works) if (work.state === 'running') await kill(world, work).catch(() => {});
  }
}

if (process.argv[1] === import.meta.filename) {
  const [count, first] = process.argv.slice(2).map(Number);
  const lab = await openLab();
  const tally = Object.fromEntries(OPERATION_NAMES.map((name) => [name, 0]));
  let failed = 0;
  for (let seed = first; seed < first + count; seed++) {
    try {
      for (const name of await runSequence(lab, seed)) tally[name]++;
    } catch (error) {
      failed++;
      console.error(error.message);
    }
  }
  console.log(`${count - failed} of ${count} sequences lost nothing. Their operations:`, tally);
  await cleanUp();
  process.exit(failed > 0 ? 1 : 0);
}
