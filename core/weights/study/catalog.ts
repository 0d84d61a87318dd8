/** The studies in the workspace, and whether each still describes its model and its text. */
import fs from 'node:fs';
import path from 'node:path';
import { AnnealError, toProblem } from '../../system/errors.ts';
import { listFolder, statIfPresent } from '../../system/files.ts';
import { workspacePath } from '../../system/paths.ts';
import { openModel } from '../pack/cache.ts';
import { isSameModel, isSameText, type StudiedText } from './inputs.ts';
import { readPreviews, readReport, REPORT_FILE, type StudyReport } from './report.ts';

export interface ListedStudy {
  folder: string;
  model: string;
  madeAt: string;
  /** Null without losses, and in a report that does not name its text. */
  text: StudiedText | null;
  hasLosses: boolean;
}

/** The newest first. `notes` name those that cannot be read. */
export function listStudies(): { studies: ListedStudy[]; notes: string[] } {
  const notes: string[] = [];
  const studies = listFolder(workspacePath('studies')).flatMap((name) => {
    const folder = workspacePath('studies', name);
    try {
      const report = readReport(folder);
      if (!report) return [];
      const madeAt = fs.statSync(path.join(folder, REPORT_FILE)).mtime.toISOString();
      return {
        folder,
        model: report.source.path,
        madeAt,
        text: report.text,
        hasLosses: report.original !== null,
      };
    } catch (error) {
      notes.push(toProblem(error).message);
      return [];
    }
  });
  return { studies: studies.sort((a, b) => b.madeAt.localeCompare(a.madeAt)), notes };
}

async function stateOfModel(model: string, report: StudyReport): Promise<'same' | 'changed' | 'absent'> {
  if (!statIfPresent(model)) return 'absent';
  try {
    return isSameModel(await openModel(model), report.source) ? 'same' : 'changed';
  } catch (error) {
    if (error instanceof AnnealError) return 'changed';
    throw error;
  }
}

/** Null if the folder holds none. It is compared with `model`, or else with what is at the path that was studied. */
export async function openStudy(folder: string, model?: string) {
  const report = readReport(folder);
  if (!report) return null;
  return {
    report,
    previews: readPreviews(folder, report),
    modelState: await stateOfModel(model ?? report.source.path, report),
    textChanged: report.text !== null && !isSameText(report.text),
  };
}
export type OpenedStudy = NonNullable<Awaited<ReturnType<typeof openStudy>>>;
