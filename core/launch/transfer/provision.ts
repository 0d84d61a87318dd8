/** Installs what a worker runs on, a runtime or Node alone, on a server that has the support bundle. */
import path from 'node:path';
import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { InstallerReport, packRuntime, type InstallProgress } from '../../engines/runtime/install.ts';
import { runtimeName, variantOf, type ServerVariant } from '../../engines/runtime/runtime.ts';
import { errorCode, refusal } from '../../system/errors.ts';
import { remove } from '../../system/files.ts';
import { glibcObstacle } from '../../system/glibc.ts';
import { formatBytes } from '../../system/units.ts';
import { supportBundle } from './bundle.ts';
import { diskFull, serverScript, type RemoteShell } from './remote-shell.ts';
import type { ServerInfo } from './server-info.ts';
import { folderUploads, missingOnServer, upload } from './upload.ts';

/** After the set-up line, which is what puts conda on the PATH of many servers. */
const INSTALL = `set -- "$support/resources/install-runtime.sh" "$target" "$variant" "$support/dist/binding" "$consent"
export ANNEAL_PACKED=$packed
anneal_setup() { eval "$setup"; }
{ anneal_prepare "$setup" && anneal_setup; } >/dev/null 2>&1
bash "$@" 2>&1`;

/** The failures after which the packages can still come through this machine. */
const NO_PACKAGE_SOURCE = ['install-no-conda', 'install-download', 'install-packages'];

export interface Provisioned {
  node: string;
  runtimeRoot: string;
}

/** The server to provision, and how. */
export interface ProvisionTarget {
  shell: RemoteShell;
  info: ServerInfo;
  downloadMicromamba: boolean;
  report: (text: string) => void;
}

const pathsIn = (runtime: string): Provisioned => ({
  node: `${runtime}/env/bin/node`,
  runtimeRoot: path.posix.dirname(runtime),
});

/** `packed` is a folder of packages on the server, to install from. */
async function install({ shell, info, ...options }: ProvisionTarget, variant: ServerVariant, packed = '') {
  const { name, setup = '' } = shell.server;
  const target = `${info.runtimeRoot}/${runtimeName(variant)}`;
  const installer = new InstallerReport(variant, ({ text, fraction }) =>
    options.report(`${text}, on ${name}${fraction === undefined ? '' : `: ${Math.floor(100 * fraction)} %`}`),
  );
  const output = new PassThrough();
  createInterface({ input: output })
    .on('line', (text) => installer.take(text))
    .on('error', () => {});
  const consent = options.downloadMicromamba ? '--download-micromamba' : '';
  const support = `${info.work}/${supportBundle().folder}`;
  const variables = { support, target, variant, consent, packed, setup };
  const { status } = await shell.tryRun(`${serverScript('setup')}\n${INSTALL}`, { variables, output });
  if (status === 0) return pathsIn(target);
  throw (
    diskFull(shell.server, installer.output) ??
    installer.failure(`On ${name}: `, 'Try again once that is fixed.')
  );
}

async function installViaThisMachine(server: ProvisionTarget, variant: ServerVariant): Promise<Provisioned> {
  const { shell, info, ...options } = server;
  const { name } = shell.server;
  const emit = ({ text }: InstallProgress) =>
    options.report(`${text}, for ${name}, which cannot download them`);
  const signal = shell.signal ?? new AbortController().signal;
  const platform = info.arm ? 'linux-aarch64' : 'linux-64';
  const compiler = !['node', 'cuda'].includes(variant) && !info.hasCompiler;
  const target = { platform, glibc: info.glibc, compiler };
  const local = await packRuntime(variant, target, { ...options, signal, emit });
  const folder = `packed-${path.basename(local)}`;
  const files = await missingOnServer(shell, info.runtimeRoot, folderUploads(local, folder));
  // One at a time, so that a cut connection loses one package and not gigabytes.
  for (const [index, item] of files.entries()) {
    await upload(shell, info.runtimeRoot, [item], (_, bytes) =>
      options.report(`Copying package ${index + 1} of ${files.length} to ${name} (${formatBytes(bytes)})`),
    );
  }
  const packed = `${info.runtimeRoot}/${folder}`;
  const provisioned = await install(server, variant, packed);
  await shell.remove(packed);
  remove(local);
  return provisioned;
}

/** What the server has that will do, or else the variant to install. `wanted` is null for a worker that needs only Node. */
export function checkProvision(
  { shell, info }: Pick<ProvisionTarget, 'shell' | 'info'>,
  wanted: string | null,
): Provisioned | ServerVariant {
  const runtime = info.hasPlugin && wanted === runtimeName('cuda') ? null : wanted;
  const installed = info.runtimes.find((each) => !runtime || path.posix.basename(each) === runtime);
  const obstacle = glibcObstacle(info.glibc);
  // A newer machine may have installed it in a shared home folder. Only Slurm's nodes may be such machines.
  if (installed && (!obstacle || shell.server.slurm)) return pathsIn(installed);
  if (!runtime && info.node) return { node: info.node, runtimeRoot: info.runtimeRoot };
  if (!obstacle) return runtime ? variantOf(runtime) : 'node';
  const remedy = runtime
    ? ''
    : ', or put a Node of version 20 or newer that runs there on the PATH in its set-up line';
  throw refusal('unsupported-server', `${shell.server.name} ${obstacle}.`, `Choose another server${remedy}.`);
}

export async function provision(server: ProvisionTarget, wanted: string | null): Promise<Provisioned> {
  const variant = checkProvision(server, wanted);
  if (typeof variant !== 'string') return variant;
  return install(server, variant).catch((error: unknown) => {
    if (!NO_PACKAGE_SOURCE.includes(errorCode(error) ?? '')) throw error;
    return installViaThisMachine(server, variant);
  });
}
