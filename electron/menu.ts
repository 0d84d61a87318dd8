/** The application's menu. */
import { Menu, shell, type MenuItemConstructorOptions as Item } from 'electron';
import { appPath, workspacePath } from '../core/system/paths.ts';
import { FORMS, SCREENS, SHORTCUTS_ROUTE, type Destination } from '../core/system/window/destinations.ts';
import { COMMAND_ITEMS } from './command-menu.ts';

export function installMenu(go: (route: string) => void): void {
  const isMac = process.platform === 'darwin';
  const item = ({ label, route, chord }: Destination): Item => ({
    label,
    accelerator: `CmdOrCtrl+${chord}`,
    click: () => go(route),
  });
  const opener = (label: string, folder: string): Item => ({
    label,
    click: () => void shell.openPath(folder),
  });
  const roles = (...names: Item['role'][]): Item[] => names.map((role) => ({ role }));
  const line: Item = { type: 'separator' };
  const menus: Item[] = [
    {
      label: '&File',
      submenu: [
        ...FORMS.map(item),
        line,
        opener('Show the workspace', workspacePath()),
        line,
        ...COMMAND_ITEMS,
        line,
        ...roles(isMac ? 'close' : 'quit'),
      ],
    },
    ...roles('editMenu'),
    {
      label: '&View',
      submenu: [
        ...SCREENS.map(item),
        line,
        ...roles('zoomIn', 'zoomOut', 'resetZoom', 'togglefullscreen'),
        line,
        ...roles('reload'),
      ],
    },
    ...roles('windowMenu'),
    {
      role: 'help',
      submenu: [
        { label: 'Shortcuts', accelerator: 'CmdOrCtrl+/', click: () => go(SHORTCUTS_ROUTE) },
        opener('Show the manual', appPath('docs')),
        ...(isMac ? [] : roles('about')),
      ],
    },
  ];
  Menu.setApplicationMenu(Menu.buildFromTemplate(isMac ? [...roles('appMenu'), ...menus] : menus));
}
