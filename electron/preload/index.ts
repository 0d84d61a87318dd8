/** Runs in the sandbox, where nothing but `electron` can be required. */
import { contextBridge, ipcRenderer, webUtils } from 'electron';
import { IPC_CHANNEL, MENU_CHANNEL, type DesktopBridge } from '../channel.ts';

const bridge: DesktopBridge<File> = {
  send: (message) => ipcRenderer.send(IPC_CHANNEL, message),
  // The event is withheld: it would hand the page `ipcRenderer` itself.
  onMessage: (listener) => void ipcRenderer.on(IPC_CHANNEL, (_event, message: string) => listener(message)),
  onMenu: (listener) => void ipcRenderer.on(MENU_CHANNEL, (_event, route: string) => listener(route)),
  pathOf: (file) => webUtils.getPathForFile(file),
};

contextBridge.exposeInMainWorld('anneal', bridge);
