/** Opens a plugin and its device, and words what can go wrong with either. */
import fs from 'node:fs';
import path from 'node:path';
import { failure } from '../../../system/errors.ts';
import { setCudaDataDir } from '../cuda-folder.ts';
import { PjrtApi, PjrtError, type Options } from './api.ts';
import { Client } from './client.ts';

/** The minor version of PJRT 0.x from which a plugin has every function and flag that is used here. */
const OLDEST_MINOR = 54;

const REMEDY =
  'Point ANNEAL_PJRT_PLUGIN at the xla_cuda_plugin.so of a recent JAX, or unset it and {terminal:run `anneal runtime install --cuda`}{window:install the runtime on the Engine screen}.';

/** From a plugin's folder: where pip puts NVIDIA's compiler for CUDA 12 and 13, and the top of a conda environment. */
const CUDA_FOLDERS = ['../../nvidia/cuda_nvcc', '../../nvidia/cu13', '../../../../..'];

const opened = new Map<string, PjrtApi>();

/** XLA's messages may go on for pages, and end in advice to its own developers. */
export const firstLine = (error: unknown): string =>
  (error as Error).message
    .split('\n')[0]
    .slice(0, 400)
    .replace(/[.\s]+$/, '');

export function openPlugin(file: string): PjrtApi {
  const known = opened.get(file);
  if (known) return known;
  const unusable = (why: string) => failure('bad-plugin', `The XLA plugin ${file} ${why}.`, REMEDY);
  if (!fs.existsSync(file)) throw unusable('is missing');
  setCudaDataDir(CUDA_FOLDERS.map((folder) => path.resolve(path.dirname(file), folder)));
  let api;
  try {
    api = new PjrtApi(file);
  } catch (error) {
    throw unusable(`does not load: ${firstLine(error)}`);
  }
  const { major, minor } = api.version;
  if (major !== 0 || minor < OLDEST_MINOR)
    throw unusable(
      `is too ${major > 0 ? 'new' : 'old'}: it has PJRT ${major}.${minor}, and Anneal needs 0.${OLDEST_MINOR} or a later 0.x`,
    );
  api.call('Plugin_Initialize');
  opened.set(file, api);
  return api;
}

/** `card` is null for the CPU. */
export function openClient(file: string, card: string | null, options: Options): Client {
  const api = openPlugin(file);
  const mismatch = (what: string) =>
    failure(
      'bad-plugin',
      `The XLA plugin ${file} is ${what}.`,
      'ANNEAL_PJRT_PLUGIN names a CPU plugin only with {setting:device=cpu}.',
    );
  let client;
  try {
    client = new Client(api, card ? options : {});
  } catch (error) {
    if (!card) throw mismatch(`not one that opens a CPU (${firstLine(error)})`);
    throw failure(
      'no-gpu',
      `XLA cannot open the ${card}: ${firstLine(error)}.`,
      'Check the NVIDIA driver with `nvidia-smi`, and that no other job has the GPU to itself. A new run with {setting:device=cpu} needs no GPU.',
    );
  }
  if ((client.platform === 'cpu') === (card === null)) return client;
  client.close();
  throw mismatch(card ? `for the CPU, not for the ${card}` : `for ${client.platform}, not for the CPU`);
}

/** A failure of the plugin while it ran a program or moved data, in the user's words. Any other error is passed on. */
export function deviceFailure(error: unknown, card: string | null): unknown {
  if (!(error instanceof PjrtError)) return error;
  const device = card ?? 'CPU';
  const said = firstLine(error);
  return error.exhausted
    ? failure(
        'out-of-memory',
        `The ${device} ran out of memory (${said}).`,
        'Free its memory, or wait for the job that has it, and resume: the last checkpoint is intact. A new run can take a smaller {setting:microBatch}.',
      )
    : failure(
        'device-failed',
        `The ${device} failed while it computed: ${said}.`,
        'Check the GPU with nvidia-smi, and resume the run: its last checkpoint is intact.',
      );
}
