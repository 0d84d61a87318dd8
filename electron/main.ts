/** The desktop host. It carries messages and opens dialogs; whatever computes runs in children, under plain Node. */
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { app, BrowserWindow, protocol, session } from 'electron';
import { createApi, type Call } from '../core/api/api.ts';
import { useSystemProxy } from '../core/system/network.ts';
import { appPath, appVersion, workspacePath } from '../core/system/paths.ts';
import { readAsset } from '../core/system/window/web-assets.ts';
import { MENU_CHANNEL } from './channel.ts';
import { askWhereToSave, pick } from './dialogs.ts';
import { lacksLoginEnvironment, readLoginEnvironment } from './login-environment.ts';
import { installMenu } from './menu.ts';
import { declareIdentity, requestAttention, showProgress } from './taskbar.ts';
import { isAppUrl, isPermitted, SCHEME } from './trust.ts';
import { ICON, openWindow } from './window.ts';

/** The calls that show the first screen, and need nothing of the login shell. */
const NEVER_WAIT = /^(desktop\.|views\.|files\.pick$|runs\.watch$|workspace\.settings$)/;
/** The variables of a slower shell serve the calls that come after them. */
const LONGEST_WAIT_MS = 4000;

/** The window opens meanwhile. A call waits, since what it starts keeps the variables that it began with. */
function afterLoginEnvironment(call: Call): Call {
  if (!app.isPackaged || !lacksLoginEnvironment()) return call;
  const adopted = readLoginEnvironment().then((variables) => Object.assign(process.env, variables));
  const waited = Promise.race([adopted, sleep(LONGEST_WAIT_MS, null, { ref: false })]);
  return (name, ...rest) =>
    NEVER_WAIT.test(name) ? call(name, ...rest) : waited.then(() => call(name, ...rest));
}

async function serveRenderer({ url }: Request): Promise<Response> {
  const asset =
    isAppUrl(url) && (await readAsset(appPath('dist', 'renderer'), new URL(url).pathname, "'none'"));
  return asset
    ? new Response(new Uint8Array(asset.body), { headers: asset.headers })
    : new Response('Not found.', { status: 404 });
}

function start(): void {
  const api = createApi({ pick, showProgress, requestAttention, raise: () => bringForward() });
  const call = afterLoginEnvironment(api.call);
  // On macOS the app and its menu stay when the window is closed.
  function bringForward(route?: string): void {
    const window = BrowserWindow.getAllWindows().at(0);
    if (!window) return void openWindow(call, route?.startsWith('#') ? route : '');
    if (route) window.webContents.send(MENU_CHANNEL, route);
    if (window.isMinimized()) window.restore();
    window.focus();
  }

  protocol.handle(SCHEME, serveRenderer);
  session.defaultSession.setPermissionRequestHandler((_contents, permission, decide) =>
    decide(isPermitted(permission)),
  );
  session.defaultSession.setPermissionCheckHandler((_contents, permission) => isPermitted(permission));
  session.defaultSession.on('will-download', (_event, item) => askWhereToSave(item));
  useSystemProxy((url) => session.defaultSession.resolveProxy(url));

  if (!app.isPackaged) app.dock?.setIcon(ICON);
  app.setAboutPanelOptions({ applicationName: 'Anneal', applicationVersion: appVersion(), iconPath: ICON });
  installMenu(bringForward);
  openWindow(call);
  call('runs.prepare', {}).catch(() => {});
  app.on('second-instance', () => bringForward());
  app.on('activate', () => bringForward());
  app.on('window-all-closed', () => void (process.platform === 'darwin' || app.quit()));
  app.on('will-quit', api.close);
}

// The single-instance lock belongs to userData, so there is one window per workspace.
fs.mkdirSync(workspacePath('window'), { recursive: true });
app.setPath('userData', workspacePath('window'));
if (app.requestSingleInstanceLock()) {
  declareIdentity();
  protocol.registerSchemesAsPrivileged([{ scheme: SCHEME, privileges: { standard: true, secure: true } }]);
  // Not awaited: `ready` never comes while this module is still being evaluated.
  void app.whenReady().then(start);
} else {
  app.quit();
}
