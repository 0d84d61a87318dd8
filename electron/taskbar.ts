/** What the app shows on the taskbar or in the dock. */
import { app, BrowserWindow } from 'electron';
import { APP_ID, DESKTOP_FILE } from './identity.ts';

/** It must precede `ready`. */
export function declareIdentity(): void {
  // A checkout has no shortcut with the installer's id, and Windows then goes by the program's path.
  if (process.platform === 'win32') app.setAppUserModelId(app.isPackaged ? APP_ID : process.execPath);
  if (process.platform === 'linux') app.setDesktopName(DESKTOP_FILE);
}

export function showProgress(fraction: number | null): void {
  // A negative value removes the bar.
  BrowserWindow.getAllWindows()
    .at(0)
    ?.setProgressBar(fraction ?? -1);
}

/** This needs no permission, whereas macOS drops the notifications of an app that is not signed. */
export function requestAttention(): void {
  const window = BrowserWindow.getAllWindows().at(0);
  if (!window || window.isFocused()) return;
  // On macOS the icon bounces until the user turns to the app.
  window.flashFrame(true);
}
