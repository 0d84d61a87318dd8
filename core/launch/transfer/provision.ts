/** Gives a server what a worker runs on: a runtime, or Node alone. The support kit must be there. */
import path from 'node:path';
import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { InstallerReport, packRuntime, type InstallProgress } from '../../engines/runtime/install.ts';
import { runtimeName, variantOf, type ServerVariant } from '../../engines/runtime/runtime.ts';
import { errorCode } from '../../system/errors.ts';
import { remove } from '../../system/files.ts';
import { formatBytes } from '../../system/units.ts';
import { supportKit } from './bundle.ts';
import type { Facts } from './facts.ts';
import type { Line } from './remote-shell.ts';
import { folderParcels, notThere, upload } from './upload.ts';

/** After the set-up line, which is what puts conda on the PATH of many servers. */
const INSTALL = `set -- "$kit/resources/install-runtime.sh" "$target" "$variant" "$kit/dist/binding" "$consent"
export ANNEAL_PACKED=$packed
anneal_setup() { eval "$setup"; }
anneal_setup >/dev/null 2>&1
bash "$@" 2>&1`;

/** The failures after which the packages can still come through this machine. */
const NO_WAY_OUT = ['install-no-conda', 'install-download', 'install-packages'];

export interface Equipment {
  node: string;
  runtimeRoot: string;
}

export interface EquipOptions {
  downloadMicromamba: boolean;
  tell: (text: string) => void;
}

const equipmentIn = (runtime: string): Equipment => ({
  node: `${runtime}/env/bin/node`,
  runtimeRoot: path.posix.dirname(runtime),
});

async function install(
  line: Line,
  facts: Facts,
  variant: ServerVariant,
  packed: string,
  options: EquipOptions,
) {
  const { name, setup = '' } = line.server;
  const target = `${facts.runtimeRoot}/${runtimeName(variant)}`;
  const report = new InstallerReport(variant, ({ text, fraction }) =>
    options.tell(`${text}, on ${name}${fraction === undefined ? '' : `: ${Math.floor(100 * fraction)} %`}`),
  );
  const output = new PassThrough();
  createInterface({ input: output })
    .on('line', (text) => report.take(text))
    .on('error', () => {});
  const consent = options.downloadMicromamba ? '--download-micromamba' : '';
  const kit = `${facts.work}/${supportKit().folder}`;
  const variables = { kit, target, variant, consent, packed, setup };
  const { status } = await line.attempt(INSTALL, { variables, output });
  if (status === 0) return equipmentIn(target);
  throw line.diskFull(report.output) ?? report.failure(`On ${name}: `, 'Try again once that is mended.');
}

async function relay(
  line: Line,
  facts: Facts,
  variant: ServerVariant,
  options: EquipOptions,
): Promise<Equipment> {
  const { name } = line.server;
  const emit = ({ text }: InstallProgress) => options.tell(`${text}, for ${name}, which cannot itself`);
  const signal = line.signal ?? new AbortController().signal;
  const platform = facts.arm ? 'linux-aarch64' : 'linux-64';
  const target = {
    platform,
    glibc: facts.glibc,
    compiler: !['node', 'cuda'].includes(variant) && !facts.hasCompiler,
  };
  const local = await packRuntime(variant, target, { ...options, signal, emit });
  const folder = `packed-${path.basename(local)}`;
  const parcels = await notThere(line, facts.runtimeRoot, folderParcels(local, folder));
  // One at a time, so that a cut connection loses one package and not gigabytes.
  for (const [index, parcel] of parcels.entries()) {
    await upload(line, facts.runtimeRoot, [parcel], (_, bytes) =>
      options.tell(`Copying package ${index + 1} of ${parcels.length} to ${name} (${formatBytes(bytes)})`),
    );
  }
  const packed = `${facts.runtimeRoot}/${folder}`;
  const equipment = await install(line, facts, variant, packed, options);
  await line.run('tidy up', 'rm -rf -- "$packed"', { variables: { packed } });
  remove(local);
  return equipment;
}

/** `wanted` is null for a worker that needs only Node. */
export async function equip(
  line: Line,
  facts: Facts,
  wanted: string | null,
  options: EquipOptions,
): Promise<Equipment> {
  const runtime = facts.hasPlugin && wanted === runtimeName('cuda') ? null : wanted;
  const installed = facts.runtimes.find((each) => !runtime || path.posix.basename(each) === runtime);
  if (installed) return equipmentIn(installed);
  if (!runtime && facts.node) return { node: facts.node, runtimeRoot: facts.runtimeRoot };
  const variant = runtime ? variantOf(runtime) : 'node';
  return install(line, facts, variant, '', options).catch((error: unknown) => {
    if (!NO_WAY_OUT.includes(errorCode(error) ?? '')) throw error;
    return relay(line, facts, variant, options);
  });
}
