/** An HTTP proxy on loopback. It answers by itself, and refuses every tunnel, so nothing leaves it. */
import { once } from 'node:events';
import http from 'node:http';
import { onCleanUp } from './scratch.js';

export async function startProxy(answer) {
  const asked = [];
  const note = ({ method, url, headers }) =>
    asked.push({ method, url, login: headers['proxy-authorization'] });
  const server = http.createServer((request, response) => (note(request), answer(response)));
  server.on('connect', (request, socket) => (note(request), socket.end('HTTP/1.1 403 Forbidden\r\n\r\n')));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onCleanUp(() => server.close().closeAllConnections());
  return { asked, address: `127.0.0.1:${server.address().port}` };
}
