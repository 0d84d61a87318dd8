/**
 * `npm run verify -- torchrun`: real torchrun jobs on the CPU, through tmux over sshd and through Slurm.
 * ANNEAL_TORCH_PYTHON names a Python that has PyTorch, in place of the one that would be installed.
 */
import { spawnSync } from 'node:child_process';
import { binOf } from '../../scripts/steps.js';
import { torchPython } from '../peers.ts';

/** Slurm resolves no name on a machine whose only address is 127.0.0.1. */
const LOOPBACK = 'ip link set lo up && ip address add 127.0.0.2/8 dev lo';
/** torchrun and srun listen on every interface, so the check gets a network that has only loopback. */
const OWN_NETWORK = [
  ...(process.getuid?.() === 0 ? [] : ['--user', '--map-current-user', '--keep-caps']),
  ...['--net', 'sh', '-c', `(PATH=$PATH:/usr/sbin; ${LOOPBACK}) && exec "$@"`, '-'],
];

export async function verifyTorchrun(): Promise<boolean> {
  const env = {
    ...process.env,
    ANNEAL_VERIFY_TORCHRUN: process.env.ANNEAL_TORCH_PYTHON || (await torchPython()),
  };
  const vitest = [
    process.execPath,
    binOf('vitest'),
    'run',
    '--project',
    'verify',
    '--reporter',
    'verbose',
    'torchrun',
  ];
  const { status, error } = spawnSync('unshare', [...OWN_NETWORK, ...vitest], { stdio: 'inherit', env });
  if (error) console.log(`This check needs Linux and its unshare: ${error.message}`);
  return status === 0;
}
