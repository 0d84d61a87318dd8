/** The desktop host. It carries messages and opens dialogs; whatever computes runs in children, under plain Node. */
import fs from 'node:fs';
import { app, BrowserWindow, dialog, protocol, session } from 'electron';
import { createApi } from '../core/api/api.ts';
import type { PickKind } from '../core/api/common.ts';
import { appPath, workspacePath } from '../core/system/paths.ts';
import { readAsset } from '../core/system/web-assets.ts';
import { isAppUrl, isPermitted, SCHEME } from './trust.ts';
import { openWindow } from './window.ts';

async function pick(kind: PickKind): Promise<string[]> {
  // On Windows and Linux one dialog cannot offer both files and folders.
  const { filePaths } = await dialog.showOpenDialog(BrowserWindow.getAllWindows()[0], {
    properties: kind === 'files' ? ['openFile', 'multiSelections'] : ['openDirectory'],
  });
  return filePaths;
}

async function serveRenderer({ url }: Request): Promise<Response> {
  const asset =
    isAppUrl(url) && (await readAsset(appPath('dist', 'renderer'), new URL(url).pathname, "'none'"));
  return asset
    ? new Response(new Uint8Array(asset.body), { headers: asset.headers })
    : new Response('Not found.', { status: 404 });
}

function start(): void {
  const api = createApi({ pick });
  protocol.handle(SCHEME, serveRenderer);
  session.defaultSession.setPermissionRequestHandler((_contents, permission, decide) =>
    decide(isPermitted(permission)),
  );
  session.defaultSession.setPermissionCheckHandler((_contents, permission) => isPermitted(permission));

  const bringForward = () => {
    const window = BrowserWindow.getAllWindows().at(0) ?? openWindow(api.call);
    if (window.isMinimized()) window.restore();
    window.focus();
  };
  openWindow(api.call);
  app.on('second-instance', bringForward);
  app.on('activate', bringForward);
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
