/**
 * A stand-in for `electron` that throws where the real one would, or would silently misbehave: calls in the
 * wrong order, a preload that needs more than the sandbox gives, and messages that cannot be cloned.
 */
import assert from 'node:assert/strict';
import { EventEmitter } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import vm from 'node:vm';

export const seen = {
  windows: [],
  opened: [],
  schemes: {},
  protocols: {},
  dialogAnswer: [],
  errors: [],
  proxy: 'DIRECT',
};
let ready = false;
let locked = false;
let userData;
let announceReady;
const whenReady = new Promise((resolve) => (announceReady = resolve));
const needsReady = (what) => assert(ready, `${what} needs the app to be ready`);

export async function becomeReady() {
  ready = true;
  announceReady();
  await new Promise(setImmediate);
}

const ipcMain = new EventEmitter();

class WebContents extends EventEmitter {
  mainFrame = { url: 'about:blank' };
  toPage = new EventEmitter();
  destroyed = false;
  isDestroyed = () => this.destroyed;
  setWindowOpenHandler = (handler) => (this.openHandler = handler);

  send(channel, ...args) {
    assert(!this.destroyed, 'Object has been destroyed');
    setImmediate(
      (cloned) => this.toPage.emit(channel, { sender: 'ipcRenderer' }, ...cloned),
      structuredClone(args),
    );
  }

  sendFrom(senderFrame, channel, ...args) {
    setImmediate(
      (cloned) => ipcMain.emit(channel, { sender: this, senderFrame }, ...cloned),
      structuredClone(args),
    );
  }
}

class BrowserWindow extends EventEmitter {
  static getAllWindows = () => seen.windows;
  webContents = new WebContents();
  /** What the preload exposes to the page. */
  page = {};
  isMinimized = () => false;
  isFocused = () => this.focused === true;
  focus = () => ((this.focused = true), this.emit('focus'));
  flashFrame = (flag) => (this.flashing = flag);
  setProgressBar = (fraction) => (this.progress = fraction);
  show = () => (this.shown = true);

  constructor(options) {
    super();
    needsReady('A window');
    assert.equal(fs.readFileSync(options.icon).toString('latin1', 1, 4), 'PNG', 'An icon must be a PNG');
    this.options = options;
    // As on Wayland, `ready-to-show` never comes.
    this.shown = options.show !== false;
    seen.windows.push(this);
  }

  async loadURL(url) {
    const contents = this.webContents;
    assert(seen.protocols[new URL(url).protocol], `Nothing handles ${url}`);
    contents.emit('did-start-navigation', { url, isMainFrame: true, isSameDocument: false });
    contents.mainFrame.url = url;
    contents.toPage.removeAllListeners();
    const inSandbox = {
      contextBridge: { exposeInMainWorld: (name, api) => (this.page[name] = api) },
      ipcRenderer: {
        send: (...args) => contents.sendFrom(contents.mainFrame, ...args),
        on: (...args) => contents.toPage.on(...args),
      },
      webUtils: { getPathForFile: (file) => file.pathOnDisk },
    };
    const { preload } = this.options.webPreferences;
    assert(path.isAbsolute(preload), "A preload's path must be absolute");
    const require = (name) =>
      name === 'electron' ? inSandbox : assert.fail(`A sandboxed preload cannot require ${name}`);
    vm.runInNewContext(fs.readFileSync(preload, 'utf8'), { require, exports: {} });
  }
}

/** Starts a download as the page would, and returns its item. */
export function startDownload(name) {
  let isStarting = true;
  const item = Object.assign(new EventEmitter(), {
    getFilename: () => name,
    getSavePath: () => item.savePath ?? '',
    setSaveDialogOptions(options) {
      assert(isStarting, 'A save dialog takes options only during will-download');
      item.options = options;
    },
  });
  defaultSession.emit('will-download', {}, item);
  isStarting = false;
  return item;
}

const defaultSession = Object.assign(new EventEmitter(), {
  resolveProxy: async () => seen.proxy,
  setPermissionRequestHandler: (handler) => (seen.requestPermission = handler),
  setPermissionCheckHandler: (handler) => (seen.checkPermission = handler),
});

export const electron = {
  BrowserWindow,
  ipcMain,
  app: Object.assign(new EventEmitter(), {
    isPackaged: false,
    whenReady: () => whenReady,
    getPath: (name) =>
      ({ userData, home: os.homedir(), downloads: path.join(os.homedir(), 'Downloads') })[name] ??
      assert.fail(`Failed to get '${name}' path`),
    setDesktopName(name) {
      assert(process.platform === 'linux' && !ready, 'The desktop name is for Linux, and must precede ready');
      seen.identity = name;
    },
    setAppUserModelId(id) {
      assert(process.platform === 'win32', 'Only Windows has setAppUserModelId');
      assert(seen.windows.length === 0, 'A window keeps the id that it was opened under');
      seen.identity = id;
    },
    setPath(name, folder) {
      assert(!locked && !ready, 'userData must be set before the lock is taken');
      assert(fs.existsSync(folder), 'setPath needs a folder that exists');
      if (name === 'userData') userData = folder;
    },
    requestSingleInstanceLock() {
      assert(userData, 'The lock belongs to userData, which is not set yet');
      return (locked = true);
    },
    setAboutPanelOptions: ({ iconPath }) => assert(fs.existsSync(iconPath)),
    quit: () => electron.app.emit('will-quit'),
  }),
  Menu: {
    buildFromTemplate(template) {
      needsReady('A menu');
      const items = template.flatMap((menu) => [menu, ...(menu.submenu ?? [])]);
      for (const item of items)
        assert(item.label ?? item.role ?? item.type, 'An item needs a label, a role or a type');
      const chords = items.flatMap(({ accelerator }) => accelerator ?? []);
      for (const chord of chords) assert.match(chord, /^CmdOrCtrl\+(Shift\+)?[A-Z0-9,/]$/);
      assert.equal(new Set(chords).size, chords.length, 'Two items have one accelerator');
      return { items };
    },
    setApplicationMenu: (menu) => (seen.menu = menu),
  },
  protocol: {
    registerSchemesAsPrivileged(schemes) {
      assert(!ready, 'Schemes must be registered before ready');
      for (const { scheme, privileges } of schemes) seen.schemes[scheme] = privileges;
    },
    handle(scheme, handler) {
      needsReady('protocol.handle');
      assert(
        seen.schemes[scheme]?.standard && seen.schemes[scheme].secure,
        `${scheme} is not standard and secure`,
      );
      assert(!seen.protocols[`${scheme}:`], `${scheme} is handled already`);
      seen.protocols[`${scheme}:`] = handler;
    },
  },
  session: {
    get defaultSession() {
      needsReady('The session');
      return defaultSession;
    },
  },
  dialog: {
    async showMessageBox(options) {
      needsReady('A message box');
      assert(options.message, 'A message box needs a message');
      return { response: seen.onMessageBox?.(options) ?? 0 };
    },
    showErrorBox: (title) => void seen.errors.push(title),
    async showOpenDialog(_window, { properties, defaultPath }) {
      assert(path.isAbsolute(defaultPath ?? ''), 'Without a defaultPath, a dialog opens in Downloads');
      seen.dialog = { properties, defaultPath };
      assert(
        process.platform === 'darwin' ||
          !(properties.includes('openFile') && properties.includes('openDirectory')),
        'One dialog cannot offer both',
      );
      return { filePaths: seen.dialogAnswer };
    },
  },
  shell: {
    openExternal: async (url) => void seen.opened.push(url),
    openPath: async (folder) => (fs.existsSync(folder) ? (seen.opened.push(folder), '') : 'No such folder'),
  },
  clipboard: { writeText: async (text) => void (seen.copied = text) },
  nativeTheme: { shouldUseDarkColors: false },
};
