/** The Python environments that Anneal is compared with. Each is installed from conda-forge, once. */
import fs from 'node:fs';
import path from 'node:path';
import { appPath, runtimeRoot } from '../core/system/paths.ts';
import { run, scratch } from './harness.ts';

export async function pythonWith(name: string, ...packages: string[]): Promise<string> {
  const prefix = path.join(runtimeRoot(), `bench-${name}`);
  const ready = path.join(prefix, 'ready');
  if (!fs.existsSync(ready)) {
    console.log(`Installing ${packages.join(', ')} from conda-forge, once.`);
    const install = 'rm -rf "$1"; "$(command -v micromamba mamba conda | head -1)" create -q -y -p "$@"';
    const channel = ['--override-channels', '-c', 'conda-forge'];
    const env = { ...process.env, PATH: process.env.PATH + path.delimiter + runtimeRoot() };
    await run('bash', ['-c', install, 'bash', prefix, ...channel, 'python=3.12', ...packages], { env });
    fs.writeFileSync(ready, '');
  }
  return path.join(prefix, 'bin', 'python');
}

export const kerasPython = (): Promise<string> => pythonWith('keras', 'tensorflow=2.19=cpu*', 'keras');

/** `torch.compile` also needs the machine's C++ compiler. */
export const torchPython = (): Promise<string> =>
  pythonWith('torch', 'pytorch=*=cpu*', 'transformers', 'tokenizers');

/** They write logs. The variables name Pythons that have these packages already. */
export const tensorflowLogsPython = async (): Promise<string> =>
  process.env.ANNEAL_TENSORFLOW_PYTHON ??
  pythonWith('tensorboard', 'tensorflow=2.19=cpu*', 'keras', 'tensorboard');

export const torchLogsPython = async (): Promise<string> =>
  process.env.ANNEAL_TORCH_PYTHON ??
  pythonWith('lightning', 'pytorch=*=cpu*', 'transformers', 'accelerate', 'lightning', 'tensorboard');

const LM_EVAL = 'lm-eval==0.4.13';

/** lm-evaluation-harness is not on conda-forge, so pip adds it to an environment of its own. */
async function lmEvalPython(): Promise<string> {
  const python = await pythonWith('lm-eval', 'pytorch=*=cpu*', 'transformers', 'pip');
  await run(python, ['-m', 'pip', 'install', '--quiet', LM_EVAL, 'accelerate']);
  return python;
}

export interface LmEvalResult {
  version: string;
  tasks: Record<
    string,
    Record<'acc' | 'acc_stderr' | 'acc_norm' | 'acc_norm_stderr', number> & { log_likelihoods: number[][] }
  >;
}

export async function askLmEval(model: string, taskFiles: string[]): Promise<LmEvalResult> {
  const folder = fs.mkdtempSync(path.join(scratch, 'lm-eval-'));
  const out = path.join(folder, 'result.json');
  const env = { ...process.env, HF_HUB_OFFLINE: '1', HF_DATASETS_OFFLINE: '1', HF_HOME: folder };
  const peer = appPath('bench', 'lm_eval_peer.py');
  await run(await lmEvalPython(), [peer, model, out, ...taskFiles], { env, maxBuffer: 1 << 28 });
  return JSON.parse(fs.readFileSync(out, 'utf8')) as LmEvalResult;
}

/** `transformers_peer.py` says what a request is. */
export async function askTransformers<Result>(request: object): Promise<Result> {
  const file = path.join(scratch, 'request.json');
  fs.writeFileSync(file, JSON.stringify(request));
  const options = { env: { ...process.env, HF_HUB_OFFLINE: '1' }, maxBuffer: 1 << 29 };
  const { stdout } = await run(
    await torchPython(),
    [appPath('bench', 'transformers_peer.py'), file],
    options,
  );
  return JSON.parse(stdout) as Result;
}
