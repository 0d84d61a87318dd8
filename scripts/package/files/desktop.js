/** The window's process in an installed app. Electron is not `ready` before this await has ended. */
import { app, dialog } from 'electron';
import { runInAppCopy } from './app-root.js';

await runInAppCopy('dist/main/index.js', (message) => {
  void app.whenReady().then(() => dialog.showMessageBox({ type: 'warning', message }));
});
