/** What the tests of sweeps share. */
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { connect } from '../../core/rpc/client.ts';
import { streamChannel } from '../../core/rpc/stream-channel.ts';
import { fixture } from './scratch.js';

export async function supervisorPid({ home }) {
  const socket = net.connect(fs.readFileSync(path.join(home, 'supervisor/address'), 'utf8'));
  await once(socket, 'connect');
  const { pid } = await connect(streamChannel(socket))('hello', {});
  socket.destroy();
  return pid;
}

/** A sweep file's trainer that runs `fixtures/other-trainer.js`. */
export const OTHER_TRAINER = {
  variables: { node: process.execPath, script: fixture('other-trainer.js') },
  trunk: '{node} {script} trunk {run} {branches...}',
  trunk_resume: '--from {checkpoint}',
  decay: '{node} {script} decay {checkpoint} {decay} {hidden} {out}',
  checkpoint: 'saved/{run}/epoch_{branch:03}.ckpt',
  final_checkpoint: '{out}/last.ckpt',
  loss: { csv: '{out}/version_*/metrics.csv', column: 'val_loss' },
  params: { pattern: '([\\d.]+ [KM]) +Trainable' },
  tokens: { per_unit: '1M' },
};
