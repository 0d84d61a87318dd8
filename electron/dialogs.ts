/** The system's dialogs for opening and saving. Left to themselves, they would all start in Downloads. */
import fs from 'node:fs';
import path from 'node:path';
import { app, BrowserWindow, dialog, type DownloadItem, type OpenDialogOptions } from 'electron';
import { z } from 'zod';
import type { PickRequest } from '../core/api/features/common.ts';
import { readIfIntact, writeRecord } from '../core/formats/json-file.ts';
import { expandHome } from '../core/system/paths.ts';

const foldersSchema = z.object({ open: z.string().optional(), save: z.string().optional() });
type LastFolders = z.infer<typeof foldersSchema>;
const FORMAT = { version: 1, schema: foldersSchema };

const recordFile = () => path.join(app.getPath('userData'), 'last-folders.json');

function lastFolders(): LastFolders {
  try {
    return readIfIntact(recordFile(), FORMAT) ?? {};
  } catch {
    return {};
  }
}

function remember(use: keyof LastFolders, chosen: string): void {
  try {
    writeRecord(recordFile(), FORMAT, { ...lastFolders(), [use]: path.dirname(chosen) });
  } catch {
    // On a full disk, the choice itself still counts.
  }
}

/** The path, or the closest folder above it that is still there. A disk's root would be no help. */
function nearest(typed = ''): string | undefined {
  const target = expandHome(typed.trim());
  if (!path.isAbsolute(target) || target === path.dirname(target)) return undefined;
  return fs.existsSync(target) ? path.normalize(target) : nearest(path.dirname(target));
}

function propertiesFor({ kind, orFolders }: PickRequest): OpenDialogOptions['properties'] {
  if (kind === 'folder') return ['openDirectory', 'createDirectory'];
  // Asked for both, Windows and Linux offer only folders.
  return orFolders && process.platform === 'darwin'
    ? ['openFile', 'openDirectory', 'multiSelections']
    : ['openFile', 'multiSelections'];
}

export async function pick(request: PickRequest): Promise<string[]> {
  const { filePaths } = await dialog.showOpenDialog(BrowserWindow.getAllWindows()[0], {
    defaultPath: nearest(request.near) ?? nearest(lastFolders().open) ?? app.getPath('home'),
    properties: propertiesFor(request),
  });
  if (filePaths.length > 0) remember('open', filePaths[0]);
  return filePaths;
}

/** For what the page exports. */
export function askWhereToSave(item: DownloadItem): void {
  const folder = nearest(lastFolders().save) ?? app.getPath('downloads');
  const extension = path.extname(item.getFilename()).slice(1);
  item.setSaveDialogOptions({
    defaultPath: path.join(folder, item.getFilename()),
    // Without it, Windows drops the extension of a name that the user has changed.
    filters: extension ? [{ name: extension.toUpperCase(), extensions: [extension] }] : [],
  });
  item.once('done', (_event, state) => {
    if (state === 'completed') remember('save', item.getSavePath());
    else if (state === 'interrupted')
      dialog.showErrorBox(
        `${item.getSavePath() || item.getFilename()} could not be saved`,
        'Check that its disk has room and that no other program has it open, and export it again.',
      );
  });
}
