/** The window's process in an installed app. Electron is not `ready` before these awaits have ended. */
import { app, dialog } from 'electron';
import { enterAppCopy } from './app-root.js';

await enterAppCopy((message) => {
  void app.whenReady().then(() => dialog.showMessageBox({ type: 'warning', message }));
});
await import('../dist/main/index.js');
