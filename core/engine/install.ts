/** Runs the runtime's installer, and turns its output into progress and errors. */
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { cancellation, failure, refusal } from '../system/errors.ts';
import { remove } from '../system/files.ts';
import { appPath, runtimeRoot } from '../system/paths.ts';
import { killTree, lastWords } from '../system/processes.ts';
import { isInstalled, runtimeFiles, runtimeName, unsupportedReason, type Variant } from './runtime.ts';

export interface InstallProgress {
  step: number;
  steps: number;
  text: string;
  /** The installer's latest line. */
  detail: string;
}

export interface InstallOptions {
  /** The user has agreed to a download of micromamba, should the machine have no conda tool. */
  downloadMicromamba: boolean;
  signal: AbortSignal;
  emit: (progress: InstallProgress) => void;
}

const HINTS: Record<string, string> = {
  'no-conda':
    'Install one, or run `anneal runtime install --download-micromamba` to fetch micromamba from its GitHub release.',
  download: 'Check the network, or install micromamba, mamba or conda yourself.',
  checksum: 'Try again on another network, or install micromamba yourself.',
  packages: 'Check the network and the free disk space, and run the install again.',
};

/** Whether the installer will find a conda tool without downloading one. */
export function hasCondaTool(): boolean {
  const folders = [...(process.env.PATH ?? '').split(path.delimiter), runtimeRoot()];
  return folders.some((folder) =>
    ['micromamba', 'mamba', 'conda'].some((name) => fs.existsSync(path.join(folder, name))),
  );
}

export async function installRuntime(
  variant: Variant,
  { downloadMicromamba, signal, emit }: InstallOptions,
): Promise<string> {
  const name = runtimeName(variant);
  if (isInstalled(name)) return name;
  const unsupported = unsupportedReason(variant);
  if (unsupported)
    throw refusal('unsupported-platform', `No native runtime: ${unsupported}.`, 'Use --engine portable.');
  if (signal.aborted) throw cancellation();

  const files = runtimeFiles(name);
  fs.mkdirSync(runtimeRoot(), { recursive: true });
  // Marked ready with files missing: someone has deleted them.
  if (fs.existsSync(files.ready) && !isInstalled(name)) remove(files.ready);
  const script = [
    appPath('resources', 'install-runtime.sh'),
    files.root,
    variant,
    appPath('dist', 'binding'),
  ];
  const child = spawn('bash', [...script, ...(downloadMicromamba ? ['--download-micromamba'] : [])], {
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const cancel = () => void (child.pid && killTree(child.pid));
  signal.addEventListener('abort', cancel);
  process.on('exit', cancel);

  let progress: InstallProgress = { step: 1, steps: 1, text: 'Starting', detail: '' };
  let reported = { code: 'failed', message: 'The installer failed.' };
  let output = '';
  const onLine = (line: string) => {
    const step = /^::step (\d+) (\d+) (.*)/.exec(line);
    const error = /^::error (\S+) (.*)/.exec(line);
    if (error) return void (reported = { code: error[1], message: error[2] });
    if (step) progress = { step: Number(step[1]), steps: Number(step[2]), text: step[3], detail: '' };
    else output += line + '\n';
    emit({ ...progress, detail: step ? '' : line.replace(/\s+/g, ' ').trim().slice(0, 120) });
  };
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on('line', onLine);
  await new Promise((resolve) =>
    child.once('close', resolve).once('error', (error) => resolve(onLine(error.message))),
  );
  signal.removeEventListener('abort', cancel);
  process.off('exit', cancel);

  if (signal.aborted) throw cancellation();
  if (isInstalled(name)) return name;
  fs.writeFileSync(files.log, output);
  const said = output ? ` It said: ${lastWords(output, 2)}` : '';
  const hint = [
    HINTS[reported.code] ?? 'Use --engine portable meanwhile.',
    output && `Its output is in ${files.log}.`,
  ];
  throw failure(`install-${reported.code}`, reported.message + said, hint.join(' ').trim());
}
