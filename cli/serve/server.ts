/** The browser host: the renderer over HTTP and the contract over a WebSocket, on loopback only. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { WebSocketServer, type WebSocket } from 'ws';
import type { Call, Api } from '../../core/api/api.ts';
import type { Channel } from '../../core/rpc/protocol.ts';
import { serve } from '../../core/rpc/server.ts';
import { errorCode, refusal, toProblem } from '../../core/system/errors.ts';
import { appPath } from '../../core/system/paths.ts';
import { readAsset } from '../../core/system/window/web-assets.ts';
import { admit, type Refused } from './guard.ts';
import { receiveUpload } from './uploads.ts';

const MAX_MESSAGE_BYTES = 16 << 20;
const TEXT = { 'Content-Type': 'text/plain; charset=utf-8' };
const PAGE = {
  'Content-Type': 'text/html; charset=utf-8',
  'Content-Security-Policy': "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
};
const JSON_TYPE = { 'Content-Type': 'application/json' };

function socketChannel(socket: WebSocket): Channel {
  // An error is followed by 'close'.
  socket.on('error', () => {});
  return {
    send: (message) => socket.send(message),
    onMessage: (listener) => void socket.on('message', (data: Buffer) => listener(data.toString())),
    onClose: (listener) => void socket.once('close', () => listener()),
  };
}

/** A person gets a page, and a program the bare reason. Neither holds anything from the request. */
function refuse(
  { headers }: http.IncomingMessage,
  response: http.ServerResponse,
  { status, reason }: Refused,
) {
  if (!headers.accept?.includes('text/html')) return response.writeHead(status, TEXT).end(reason);
  return response.writeHead(status, PAGE).end(`<!doctype html>
<html lang="en">
<meta name="color-scheme" content="light dark">
<title>Anneal</title>
<main style="max-width: 32em; margin: 20vh auto; font: 15px/1.5 system-ui">
<h1>This address does not open Anneal</h1>
<p>${reason.replace(/`(.*?)`/g, '<code>$1</code>')}</p>
</main>`);
}

async function answer(
  request: http.IncomingMessage,
  response: http.ServerResponse,
  token: string,
): Promise<unknown> {
  const admission = admit(request.url ?? '', request.headers, token);
  if ('reason' in admission) return refuse(request, response, admission);
  if (request.method === 'PUT' && admission.path === '/upload') {
    const path = await receiveUpload(admission.query, request);
    return response.writeHead(200, JSON_TYPE).end(JSON.stringify({ path }));
  }
  const connectTo = `'self' ws://${request.headers.host}`;
  const asset =
    ['GET', 'HEAD'].includes(request.method ?? '') &&
    (await readAsset(appPath('dist', 'renderer'), admission.path, connectTo));
  if (!asset) return response.writeHead(404, TEXT).end('Not found.');
  // The page's scripts and styles are fetched from under the token, and what they load in turn is relative to them.
  const body = admission.path === '/' ? asset.body.toString().replaceAll('"./', `"/${token}/`) : asset.body;
  return response.writeHead(200, asset.headers).end(body);
}

/** Serves until the process ends, and returns the address to open. */
export async function startServer(call: Call, port: number): Promise<string> {
  if (!Number.isInteger(port) || port < 0 || port > 65535) {
    throw refusal(
      'bad-port',
      `${port} is not a port.`,
      'Use a whole number up to 65535, or leave --port out.',
    );
  }
  const token = randomBytes(24).toString('hex');
  const sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_MESSAGE_BYTES });
  // No time limit on a request: an upload takes as long as it takes.
  const server = http.createServer({ requestTimeout: 0 }, (request, response) => {
    answer(request, response, token).catch((error) => {
      const problem = toProblem(error);
      response.writeHead(problem.refused ? 400 : 500, JSON_TYPE).end(JSON.stringify({ problem }));
    });
  });
  server.on('upgrade', (request, socket, head) => {
    const admission = admit(request.url ?? '', request.headers, token);
    if ('reason' in admission || admission.path !== '/socket') {
      const status = 'status' in admission ? admission.status : 404;
      socket
        .on('error', () => {})
        .end(`HTTP/1.1 ${status} ${http.STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`);
    } else {
      sockets.handleUpgrade(request, socket, head, (accepted) => serve<Api>(socketChannel(accepted), call));
    }
  });
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch (error) {
    if (!['EADDRINUSE', 'EACCES'].includes(errorCode(error) ?? '')) throw error;
    throw refusal(
      'port-taken',
      `Port ${port} is in use, or reserved.`,
      'Choose another --port, or leave it out.',
    );
  }
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`;
}
