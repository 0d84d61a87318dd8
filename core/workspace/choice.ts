/** Chooses the folder that Anneal opens as its workspace. */
import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../system/errors.ts';
import { listFolder, replaceFile, statIfPresent } from '../system/files.ts';
import { chosenWorkspace, workspaceChoiceFile, workspacePath } from '../system/paths.ts';

/** Any workspace that was ever used has one of these. */
const MARKERS = ['supervisor', 'window', 'preferences.json'];

export interface WorkspaceChoice {
  /** The one that this process uses. */
  workspace: string;
  /** The one that will be opened from now on, if it is another. */
  next_workspace: string | null;
  /** Whether `ANNEAL_HOME` decides, whatever is chosen. */
  workspace_fixed: boolean;
}

export function workspaceChoice(): WorkspaceChoice {
  const isFixed = Boolean(process.env.ANNEAL_HOME);
  const next = isFixed || chosenWorkspace() === workspacePath() ? null : chosenWorkspace();
  return { workspace: workspacePath(), next_workspace: next, workspace_fixed: isFixed };
}

/** Nothing is moved. Anneal's folders must not mix with the user's own, since a clean-up goes by their names. */
export function chooseWorkspace(folder: string): void {
  if (process.env.ANNEAL_HOME)
    throw refusal('workspace-fixed', 'ANNEAL_HOME is set, and names the workspace.', 'Change or unset it.');
  const stats = statIfPresent(folder);
  const names = stats?.isDirectory() ? listFolder(folder).filter((name) => !name.startsWith('.')) : [];
  const isForeign =
    names.length > 0 && folder !== workspacePath() && !names.some((name) => MARKERS.includes(name));
  if (stats?.isDirectory() === false || isForeign) {
    const hint = `Choose an empty folder or a new one, such as ${path.join(isForeign ? folder : path.dirname(folder), 'anneal')}.`;
    throw refusal('not-a-workspace', `${folder} is not a workspace, and not an empty folder.`, hint);
  }
  for (const each of [folder, workspacePath()])
    fs.mkdirSync(path.join(each, MARKERS[0]), { recursive: true, mode: 0o700 });
  fs.mkdirSync(path.dirname(workspaceChoiceFile()), { recursive: true });
  replaceFile(workspaceChoiceFile(), folder + '\n');
}
