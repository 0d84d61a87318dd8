/** The window's end of the contract: over the preload's bridge in Electron, and a WebSocket in a browser. */
import type { Api } from '../../core/api/contract.ts';
import { connect } from '../../core/rpc/client.ts';
import type { Channel } from '../../core/rpc/protocol.ts';
import type { DesktopBridge } from '../../electron/channel.ts';

export const desktop = (window as { anneal?: DesktopBridge<File> }).anneal;

/** The path under which `anneal serve` answers this page. */
export const serverPath = `/${new URLSearchParams(location.search).get('token') ?? location.pathname.split('/')[1]}`;

function socketChannel(): Channel {
  const socket = new WebSocket(`ws://${location.host}${serverPath}/socket`);
  const opened = new Promise((resolve) => socket.addEventListener('open', resolve));
  return {
    send: (message) => void opened.then(() => socket.send(message)),
    onMessage: (listener) =>
      socket.addEventListener('message', (event: MessageEvent<string>) => listener(event.data)),
    onClose: (listener) => socket.addEventListener('close', () => listener()),
  };
}

// In Electron the page does not outlive its host, so the channel never closes.
export const call = connect<Api>(desktop ? { ...desktop, onClose: () => {} } : socketChannel());
