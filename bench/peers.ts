/** The Python environments that Anneal is compared with. Each is installed from conda-forge, once. */
import fs from 'node:fs';
import path from 'node:path';
import { runtimeRoot } from '../core/system/paths.ts';
import { run } from './harness.ts';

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
