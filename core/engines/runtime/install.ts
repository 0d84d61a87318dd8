/** Runs the runtime's installer, and turns its output into progress and errors. */
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { cancellation, failure, type AnnealError } from '../../system/errors.ts';
import { remove } from '../../system/files.ts';
import { appPath, runtimeRoot } from '../../system/paths.ts';
import { killTree, outputTail } from '../../system/processes.ts';
import { formatBytes } from '../../system/units.ts';
import {
  describeSize,
  installObstacle,
  isInstalled,
  lacksOnlyKernels,
  noNativeRuntime,
  RUNTIMES,
  runtimeFiles,
  runtimeName,
  type ServerVariant,
  type RuntimeVariant,
} from './runtime.ts';

export interface InstallProgress {
  step: number;
  steps: number;
  text: string;
  /** The installer's latest line. */
  detail: string;
  /** Of the step, where that can be told. */
  fraction?: number;
}

export interface InstallOptions {
  /** The user has agreed to a download of micromamba, should the machine have no conda tool. */
  downloadMicromamba: boolean;
  signal: AbortSignal;
  emit: (progress: InstallProgress) => void;
}

const HINTS: Record<string, string> = {
  'no-conda':
    'Install one, or {terminal:run `anneal runtime install --download-micromamba`}{window:agree on the Engine screen} to fetch micromamba from its GitHub release.',
  download: 'Check the network, or install micromamba, mamba or conda yourself.',
  checksum: 'Try again on another network, or install micromamba yourself.',
  unsupported: 'Choose another server.',
  packages: 'Check the network and the free disk space, and run the install again.',
};

/** Whether the installer will find a conda tool without downloading one. */
export function hasCondaTool(): boolean {
  const folders = [...(process.env.PATH ?? '').split(path.delimiter), runtimeRoot()];
  return folders.some((folder) =>
    ['micromamba', 'mamba', 'conda'].some((name) => fs.existsSync(path.join(folder, name))),
  );
}

/** Reads the installer's output, wherever it runs. */
export class InstallerReport {
  output = '';
  private progress: InstallProgress = { step: 1, steps: 1, text: 'Starting', detail: '' };
  private reported = { code: 'failed', message: 'The installer failed.' };
  private readonly variant: ServerVariant;
  private readonly emit: InstallOptions['emit'];

  constructor(variant: ServerVariant, emit: InstallOptions['emit']) {
    this.variant = variant;
    this.emit = emit;
  }

  take(line: string): void {
    const step = /^::step (\d+) (\d+) (.*)/.exec(line);
    const error = /^::error (\S+) (.*)/.exec(line);
    const written = /^::written (\d+)$/.exec(line);
    if (error) return void (this.reported = { code: error[1], message: error[2] });
    if (written) return this.emit(this.downloading(1024 * Number(written[1])));
    if (step) {
      const text = step[3].replace('(SIZE)', `(${describeSize(this.variant)})`);
      this.progress = { step: Number(step[1]), steps: Number(step[2]), text, detail: '' };
    } else this.output += line + '\n';
    this.emit({ ...this.progress, detail: step ? '' : line.replace(/\s+/g, ' ').trim().slice(0, 120) });
  }

  /** Until the install ends, the disk holds the archives and all that is in them, of which about 70 % stays. */
  private downloading(bytes: number): InstallProgress {
    const { downloadBytes, diskBytes } = RUNTIMES[this.variant];
    const fraction = Math.min(0.99, bytes / (downloadBytes + diskBytes / 0.7));
    const detail = `${Math.floor(100 * fraction)} %, ${formatBytes(bytes)} downloaded and unpacked`;
    return { ...this.progress, detail, fraction };
  }

  /** `otherwise` is the hint for a failure that has none of its own. */
  failure(prefix: string, otherwise: string, log?: string): AnnealError {
    const { code, message } = this.reported;
    const said = this.output ? ` It said: ${outputTail(this.output, 2)}` : '';
    const hint = [HINTS[code] ?? otherwise, log && this.output && `Its output is in ${log}.`];
    return failure(`install-${code}`, prefix + message + said, hint.join(' ').trim());
  }
}

async function runInstaller(
  name: string,
  variant: ServerVariant,
  variables: Record<string, string>,
  { downloadMicromamba, signal, emit }: InstallOptions,
): Promise<InstallerReport> {
  if (signal.aborted) throw cancellation();
  const files = runtimeFiles(name);
  fs.mkdirSync(runtimeRoot(), { recursive: true });
  const script = [
    appPath('resources', 'install-runtime.sh'),
    files.root,
    variant,
    appPath('dist', 'binding'),
  ];
  const child = spawn('bash', [...script, ...(downloadMicromamba ? ['--download-micromamba'] : [])], {
    env: { ...process.env, ...variables },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
    windowsHide: true,
  });
  const cancel = () => void (child.pid && killTree(child.pid));
  signal.addEventListener('abort', cancel);
  process.on('exit', cancel);

  const report = new InstallerReport(variant, emit);
  for (const input of [child.stdout, child.stderr])
    createInterface({ input }).on('line', (line) => report.take(line));
  await new Promise((resolve) =>
    child.once('close', resolve).once('error', (error) => resolve(report.take(error.message))),
  );
  signal.removeEventListener('abort', cancel);
  process.off('exit', cancel);
  if (signal.aborted) throw cancellation();
  if (child.exitCode !== 0) fs.writeFileSync(files.log, report.output);
  return report;
}

export async function installRuntime(variant: RuntimeVariant, options: InstallOptions): Promise<string> {
  const name = runtimeName(variant);
  if (isInstalled(name)) return name;
  const obstacle = installObstacle(variant);
  if (obstacle) throw noNativeRuntime(obstacle);
  // The installer would say the same, but an installed app's PATH may not even have bash.
  if (!options.downloadMicromamba && !lacksOnlyKernels(name) && !hasCondaTool())
    throw failure(
      'install-no-conda',
      'None of micromamba, mamba and conda is on the PATH.',
      HINTS['no-conda'],
    );
  const files = runtimeFiles(name);
  // Marked ready with files missing: someone has deleted them.
  if (fs.existsSync(files.ready) && !lacksOnlyKernels(name)) remove(files.ready);
  const report = await runInstaller(name, variant, {}, options);
  if (isInstalled(name)) return name;
  throw report.failure(
    '',
    `Use ${variant === 'cpu' ? '{setting:engine=portable}' : '{setting:engine=webgpu} or {setting:device=cpu}'} meanwhile.`,
    files.log,
  );
}

/** Gathers a runtime's packages for a server that cannot download them, and returns their folder. */
export async function packRuntime(
  variant: ServerVariant,
  { platform, glibc, compiler }: { platform: string; glibc: string | null; compiler: boolean },
  options: InstallOptions,
): Promise<string> {
  const name = `${runtimeName(variant)}-for-${platform}-${glibc}${compiler ? '-compiler' : ''}`;
  const variables = {
    ANNEAL_PACK_FOR: platform,
    ANNEAL_PACK_COMPILER: compiler ? 'yes' : '',
    CONDA_OVERRIDE_GLIBC: glibc ?? '2.17',
  };
  const report = await runInstaller(name, variant, variables, options);
  const { root, ready, log } = runtimeFiles(name);
  if (fs.existsSync(ready)) return root;
  throw report.failure(
    'The server cannot download its runtime, and nor can this machine. ',
    'Try again.',
    log,
  );
}
