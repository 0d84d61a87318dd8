/** A channel over a socket, a message per line. */
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Channel } from './protocol.ts';

export function streamChannel(socket: Socket): Channel {
  // An error is always followed by 'close', which is where callers learn of it.
  const lines = createInterface({ input: socket }).on('error', () => {});
  socket.on('error', () => {});
  return {
    send: (message) => void socket.write(message + '\n'),
    onMessage: (listener) => void lines.on('line', listener),
    onClose: (listener) => void socket.once('close', () => listener()),
  };
}
