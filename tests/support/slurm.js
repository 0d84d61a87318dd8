/** A real Slurm on loopback, with a private munge. Two device files stand in for each node's GPUs. */
import { spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { until } from './anneal.js';
import { findProgram } from './programs.js';
import { onCleanUp } from './scratch.js';
import { freePort, USER } from './sshd.js';

const UNSHARE = [
  'unshare',
  ...(process.getuid() === 0 ? [] : ['--user', '--map-current-user', '--keep-caps']),
];
/** Slurm listens either everywhere or at its host's name, so its daemons are given the name localhost. */
const AS_LOCALHOST = [...UNSHARE, '--uts', 'sh', '-c', 'hostname localhost && exec "$@"', '-'];
/** As on real machines, a node can neither see nor signal another's processes. The shell reaps their orphans. */
const OWN_PROCESSES = [...UNSHARE, '--pid', '--kill-child', '--mount-proc', 'sh', '-c', '"$@" & wait', '-'];

/** Give its `environment` to `labServer`, which makes that a login node. `config` is more lines of slurm.conf. */
export async function startSlurm(config = [], { nodes = 1 } = {}) {
  // Not a scratch folder: slurm.conf cannot take a path with a space.
  const folder = fs.mkdtempSync('/tmp/anneal-slurm-');
  onCleanUp(() => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  fs.chmodSync(folder, 0o755);
  const at = (name) => path.join(folder, name);
  const names = Array.from({ length: nodes }, (_, at) => `node${at + 1}`);
  const ports = [await freePort()];
  while (ports.length <= nodes) ports.push(await freePort());
  const settings = {
    ClusterName: 'test',
    SlurmctldHost: 'localhost(127.0.0.1)',
    SlurmctldPort: ports[0],
    CommunicationParameters: 'NoCtldInAddrAny,NoInAddrAny',
    SlurmUser: USER,
    SlurmdUser: USER,
    AuthInfo: `socket=${at('munge.socket')}`,
    StateSaveLocation: at('state'),
    SlurmdSpoolDir: at('spool-%n'),
    SlurmctldPidFile: at('slurmctld.pid'),
    SlurmdPidFile: at('slurmd-%n.pid'),
    ProctrackType: 'proctrack/linuxproc',
    TaskPlugin: 'task/none',
    SelectType: 'select/cons_tres',
    SelectTypeParameters: 'CR_CPU',
    SchedulerParameters: 'sched_interval=1,batch_sched_delay=0',
    SlurmdParameters: 'config_overrides',
    GresTypes: 'gpu',
    MailProg: '/bin/true',
    KillWait: 2,
  };
  const machine = 'NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=8000 Gres=gpu:a100:2';
  const machines = names.map((name, at) => `NodeName=${name} Port=${ports[at + 1]} ${machine}`);
  const partitions = [`PartitionName=gpu Nodes=${names} Default=YES`, 'PartitionName=long Nodes=node1'];
  const lines = [
    ...Object.entries(settings).map((pair) => pair.join('=')),
    ...machines,
    ...partitions,
    ...config,
  ];
  fs.writeFileSync(at('slurm.conf'), `${lines.join('\n')}\n`);
  fs.writeFileSync(at('gres.conf'), 'Name=gpu Type=a100 File=/dev/null\nName=gpu Type=a100 File=/dev/zero\n');
  fs.writeFileSync(at('munge.key'), randomBytes(128), { mode: 0o600 });
  for (const name of ['state', ...names.map((node) => `spool-${node}`)]) fs.mkdirSync(at(name));

  const environment = { SLURM_CONF: at('slurm.conf') };
  const env = { PATH: process.env.PATH, ...environment };
  const run = (program, ...args) =>
    spawnSync(program, args, { env, cwd: folder, encoding: 'utf8' }).stdout.trim();
  const daemons = [];
  function startDaemon(...command) {
    const log = fs.openSync(at('log'), 'a');
    const daemon = spawn(command[0], command.slice(1), { env, stdio: ['ignore', log, log] });
    fs.closeSync(log);
    const ended = once(daemon, 'exit');
    daemons.push(daemon);
    onCleanUp(() => (daemon.kill(command.includes('--kill-child') ? 'SIGKILL' : 'SIGTERM'), ended));
  }
  const reach = (condition) =>
    until(() => {
      if (daemons.every(({ exitCode }) => exitCode === null)) return condition();
      throw new Error(`Slurm did not start:\n${fs.readFileSync(at('log'), 'utf8')}`);
    });

  const files = { socket: 'socket', 'key-file': 'key', 'pid-file': 'pid', 'seed-file': 'seed' };
  const flags = Object.entries(files).map(([flag, name]) => `--${flag}=${at(`munge.${name}`)}`);
  startDaemon(findProgram('munged'), '--foreground', '--force', '--origin=127.0.0.1', ...flags);
  await reach(() => fs.existsSync(at('munge.socket')));
  startDaemon(...AS_LOCALHOST, findProgram('slurmctld'), '-D');
  for (const name of names)
    startDaemon(
      ...(nodes > 1 ? OWN_PROCESSES : []),
      ...AS_LOCALHOST,
      findProgram('slurmd'),
      '-D',
      '-N',
      name,
    );
  await reach(() => run('sinfo', '-h', '-p', 'gpu', '-o', '%T') === 'idle');
  onCleanUp(async () => {
    run('scancel', '--user', USER);
    await until(() => run('squeue', '-h') === '');
  });
  return { environment, ports, run };
}

/**
 * Makes that Slurm the cluster "far" of a login node whose own cluster has no jobs. Several real clusters would need
 * an accounting database. The queue is read as an ordinary user, since Slurm hides no partition from root.
 */
export function asFarCluster({ bin }) {
  const ordinary = process.getuid() === 0 ? 'setpriv --reuid=65534 --regid=65534 --clear-groups' : '';
  const script = `#!/bin/bash
tool=\${0##*/} cluster= rest=()
while (($#)); do
  case $1 in -M) cluster=$2 && shift ;; -M*) cluster=\${1#-M} ;; --clusters=*) cluster=\${1#*=} ;; *) rest+=("$1") ;; esac
  shift
done
echo "$tool $cluster" >>"\${0%/*}/slurm-calls"
[[ $cluster == *far* || $cluster == all ]] || { [[ $tool == squeue || $tool == sinfo ]]; exit; }
case $tool in
  sbatch) id=$(/usr/bin/sbatch "\${rest[@]}") && echo "$id;far" ;;
  squeue | sinfo)
    [[ $cluster == far ]] || printf 'CLUSTER: near\\n\\nCLUSTER: far\\n'
    ${ordinary} "/usr/bin/$tool" "\${rest[@]}" ;;
  sacct) cat "\${0%/*}/accounting" ;;
  # Slurm signals every process of a job that is queued again, often before the scontrol that asked has returned.
  scontrol) /usr/bin/scontrol "\${rest[@]}" && sleep 2 ;;
  *) "/usr/bin/$tool" "\${rest[@]}" ;;
esac
`;
  for (const tool of ['sbatch', 'squeue', 'sinfo', 'scancel', 'scontrol', 'sacct'])
    fs.writeFileSync(path.join(bin, tool), script, { mode: 0o755 });
  return { calls: () => fs.readFileSync(path.join(bin, 'slurm-calls'), 'utf8').trim().split('\n') };
}
