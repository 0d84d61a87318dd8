/** The desktop host. It carries messages and opens dialogs; whatever computes runs in children, under plain Node. */
import fs from 'node:fs';
import { app, BrowserWindow, dialog, protocol, session } from 'electron';
import { createApi } from '../core/api/api.ts';
import type { PickKind } from '../core/api/features/common.ts';
import { appPath, appVersion, workspacePath } from '../core/system/paths.ts';
import { readAsset } from '../core/system/window/web-assets.ts';
import { MENU_CHANNEL } from './channel.ts';
import { installMenu } from './menu.ts';
import { isAppUrl, isPermitted, SCHEME } from './trust.ts';
import { ICON, openWindow } from './window.ts';

async function pick(kind: PickKind): Promise<string[]> {
  // On Windows and Linux one dialog cannot offer both files and folders.
  const { filePaths } = await dialog.showOpenDialog(BrowserWindow.getAllWindows()[0], {
    properties: kind === 'files' ? ['openFile', 'multiSelections'] : ['openDirectory'],
  });
  return filePaths;
}

function showProgress(fraction: number | null): void {
  // A negative value removes the bar.
  BrowserWindow.getAllWindows()
    .at(0)
    ?.setProgressBar(fraction ?? -1);
}

async function serveRenderer({ url }: Request): Promise<Response> {
  const asset =
    isAppUrl(url) && (await readAsset(appPath('dist', 'renderer'), new URL(url).pathname, "'none'"));
  return asset
    ? new Response(new Uint8Array(asset.body), { headers: asset.headers })
    : new Response('Not found.', { status: 404 });
}

function start(): void {
  const api = createApi({ pick, showProgress, raise: () => bringForward() });
  // On macOS the app and its menu stay when the window is closed.
  function bringForward(route?: string): void {
    const window = BrowserWindow.getAllWindows().at(0);
    if (!window) return void openWindow(api.call, route?.startsWith('#') ? route : '');
    if (route) window.webContents.send(MENU_CHANNEL, route);
    if (window.isMinimized()) window.restore();
    window.focus();
  }

  protocol.handle(SCHEME, serveRenderer);
  session.defaultSession.setPermissionRequestHandler((_contents, permission, decide) =>
    decide(isPermitted(permission)),
  );
  session.defaultSession.setPermissionCheckHandler((_contents, permission) => isPermitted(permission));

  app.dock?.setIcon(ICON);
  app.setAboutPanelOptions({ applicationName: 'Anneal', applicationVersion: appVersion(), iconPath: ICON });
  // Without an id, Windows shows no notification.
  if (process.platform === 'win32') app.setAppUserModelId(process.execPath);
  installMenu(bringForward);
  openWindow(api.call);
  api.call('runs.prepare', {}).catch(() => {});
  app.on('second-instance', () => bringForward());
  app.on('activate', () => bringForward());
  app.on('window-all-closed', () => void (process.platform === 'darwin' || app.quit()));
  app.on('will-quit', api.close);
}

// The single-instance lock belongs to userData, so there is one window per workspace.
fs.mkdirSync(workspacePath('window'), { recursive: true });
app.setPath('userData', workspacePath('window'));
if (app.requestSingleInstanceLock()) {
  protocol.registerSchemesAsPrivileged([{ scheme: SCHEME, privileges: { standard: true, secure: true } }]);
  // Not awaited: `ready` never comes while this module is still being evaluated.
  void app.whenReady().then(start);
} else {
  app.quit();
}
