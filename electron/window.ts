/** The app's window, and the channel between its page and the API. */
import { BrowserWindow, ipcMain, nativeTheme, shell, type IpcMainEvent, type WebContents } from 'electron';
import type { Call, Api } from '../core/api/api.ts';
import type { Channel } from '../core/rpc/protocol.ts';
import { serve } from '../core/rpc/server.ts';
import { appPath } from '../core/system/paths.ts';
import { IPC_CHANNEL } from './channel.ts';
import { APP_URL, isTrustedSender, mayOpenExternally } from './trust.ts';

function pageChannel(contents: WebContents): Channel {
  return {
    send: (message) => void (contents.isDestroyed() || contents.send(IPC_CHANNEL, message)),

    onMessage(listener) {
      const receive = (event: IpcMainEvent, message: unknown) => {
        if (typeof message === 'string' && isTrustedSender(event.senderFrame, contents.mainFrame))
          listener(message);
      };
      ipcMain.on(IPC_CHANNEL, receive);
      contents.once('destroyed', () => ipcMain.off(IPC_CHANNEL, receive));
    },

    // A reload or a crash ends the calls of the page that was there. The channel then serves the next one.
    onClose(listener) {
      contents.on('did-start-navigation', ({ isMainFrame, isSameDocument, url }) => {
        if (isMainFrame && !isSameDocument && url.startsWith(APP_URL)) listener();
      });
      contents.on('render-process-gone', () => listener());
      contents.once('destroyed', () => listener());
    },
  };
}

export const ICON = appPath('dist', 'icon.png');

export function openWindow(call: Call, route = ''): BrowserWindow {
  const window = new BrowserWindow({
    width: 1360,
    height: 880,
    minWidth: 900,
    minHeight: 700,
    title: 'Anneal',
    icon: ICON,
    // It shows at once, in the page's colour. On Wayland a hidden window may never get `ready-to-show`.
    backgroundColor: nativeTheme.shouldUseDarkColors ? '#141518' : '#f7f7f5',
    webPreferences: {
      preload: appPath('dist', 'preload', 'index.cjs'),
      sandbox: true,
      contextIsolation: true,
      nodeIntegration: false,
      spellcheck: false,
    },
  });
  const contents = window.webContents;
  contents.on('will-navigate', (event) => event.preventDefault());
  contents.setWindowOpenHandler(({ url }) => {
    if (mayOpenExternally(url)) void shell.openExternal(url);
    return { action: 'deny' };
  });
  serve<Api>(pageChannel(contents), call);
  window.on('focus', () => window.flashFrame(false));
  void window.loadURL(APP_URL + route);
  return window;
}
