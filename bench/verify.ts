/**
 * `npm run verify [-- CHECK… FOLDER…]`: the checks that need time, large downloads or Python. Those that compare models with a
 * peer add the folders to their own cases, or without any, published models. It ends with status 1 if one fails.
 */
import { verifyCuda } from './verify/cuda.ts';
import { verifyGguf } from './verify/gguf.ts';
import { verifyIntervals } from './verify/intervals.ts';
import { verifyLogs } from './verify/logs.ts';
import { fetchedFolder, REAL_MODELS, verifyRealModels } from './verify/real-models.ts';
import { verifyTasks } from './verify/tasks.ts';
import { verifyInstall, verifySoak } from './verify/tests.ts';
import { verifyTokenizers } from './verify/tokenizers.ts';
import { verifyTorchrun } from './verify/torchrun.ts';
import { verifyTransformers } from './verify/transformers.ts';
import { verifyWebGpu } from './verify/webgpu.ts';

const words = process.argv.slice(2);

async function models(names = REAL_MODELS): Promise<string[]> {
  const folders = words.filter((word) => !CHECKS.has(word));
  if (folders.length === 0) for (const name of names) folders.push(await fetchedFolder(name));
  return folders;
}

const CHECKS = new Map<string, () => Promise<boolean>>([
  ['cuda', verifyCuda],
  ['install', verifyInstall],
  ['soak', verifySoak],
  ['intervals', verifyIntervals],
  ['logs', verifyLogs],
  ['torchrun', verifyTorchrun],
  ['transformers', async () => verifyTransformers(await models())],
  ['tokenizers', async () => verifyTokenizers(await models())],
  ['gguf', async () => verifyGguf(await models())],
  ['tasks', async () => verifyTasks(await models(['distilbert/distilgpt2']))],
  ['webgpu', async () => verifyWebGpu(await models(['HuggingFaceTB/SmolLM2-135M-Instruct']))],
  ['real-models', verifyRealModels],
]);

const named = words.filter((word) => CHECKS.has(word));
const failed = [];
for (const [name, check] of CHECKS)
  if ((named.length === 0 || named.includes(name)) && !(await check())) failed.push(name);
console.log(failed.length > 0 ? `Failed: ${failed.join(', ')}.` : 'Passed.');
process.exitCode = failed.length > 0 ? 1 : 0;
