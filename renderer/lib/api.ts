/** The window's end of the contract: over the preload's bridge in Electron, and a WebSocket in a browser. */
import { parse, stringify } from 'devalue';
import type { Api } from '../../core/api/api.ts';
import { connect } from '../../core/rpc/client.ts';
import type { Channel, Reply } from '../../core/rpc/protocol.ts';
import { PLACEHOLDER, wordResult } from '../../core/system/wording.ts';
import type { DesktopBridge } from '../../electron/channel.ts';
import { inWindowWords } from './words/in-window-words.ts';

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

/** Every result, event and problem is worded as it arrives, so that no screen can show a placeholder. */
function worded(message: string): string {
  if (message.search(PLACEHOLDER) < 0) return message;
  const reply = parse(message) as Reply;
  // A result or an event that is one string is the user's: a log, a sample or a CSV file.
  const isUsersText = Object.values(reply).some((value) => typeof value === 'string');
  return isUsersText ? message : stringify(wordResult(reply, inWindowWords));
}

// In Electron the page does not outlive its host, so the channel never closes.
const channel: Channel = desktop ? { ...desktop, onClose: () => {} } : socketChannel();

export const call = connect<Api>({
  ...channel,
  onMessage: (listener) => channel.onMessage((message) => listener(worded(message))),
});
