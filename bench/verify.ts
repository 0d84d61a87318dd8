/**
 * `npm run verify [-- cuda | git | transformers [FOLDER…]]`: the checks that need large downloads or Python. It ends with
 * status 1 if one fails.
 */
import { verifyCuda } from './verify/cuda.ts';
import { verifyGit } from './verify/git.ts';
import { verifyTransformers } from './verify/transformers.ts';

const CHECKS = new Map<string, (folders: string[]) => Promise<boolean>>([
  ['cuda', verifyCuda],
  ['git', verifyGit],
  ['transformers', verifyTransformers],
]);

const words = process.argv.slice(2);
const named = words.filter((word) => CHECKS.has(word));
const folders = words.filter((word) => !CHECKS.has(word));
const failed = [];
for (const [name, check] of CHECKS)
  if ((named.length === 0 || named.includes(name)) && !(await check(folders))) failed.push(name);
console.log(failed.length > 0 ? `Failed: ${failed.join(', ')}.` : 'Passed.');
process.exitCode = failed.length > 0 ? 1 : 0;
