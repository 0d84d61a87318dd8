/** Finds a model's studies in the workspace, and the folder for its next. */
import type { OutputPaths } from '../../../../core/api/features/weights.ts';
import type { StudyReport } from '../../../../core/weights/study/report.ts';
import { call } from '../../../lib/api.ts';
import { textFlags, type Text } from '../lab.svelte.ts';

/** `shown` is the newest that is of the model as it is now. `others` are the rest that were made at its path. */
export async function findStudies(model: string, places: OutputPaths, signal: AbortSignal) {
  const { studies } = await call('weights.studies', {}, { signal });
  const all = studies.filter((each) => each.model === model || each.folder === places.study);
  for (const { folder } of all) {
    const study = await call('weights.openStudy', { folder, path: model }, { signal });
    if (study?.modelState === 'same')
      return { shown: { ...study, folder }, others: all.filter((each) => each.folder !== folder) };
  }
  return { shown: undefined, others: all };
}

function isOnText({ text, original }: StudyReport, chosen: Text | null): boolean {
  if (!text) return !original && !chosen?.data.length;
  const { data, field, encoding, max_tokens } = text;
  const studied = {
    data,
    field: field ?? undefined,
    encoding: encoding ?? undefined,
    maxTokens: max_tokens ?? undefined,
  };
  return text.calibration_data.length === 0 && textFlags(studied).join('\0') === textFlags(chosen).join('\0');
}

/** A study replaces only one that it repeats. Any other stays in the list. */
export async function folderForStudy(
  model: string,
  places: OutputPaths,
  text: Text | null,
  signal: AbortSignal,
): Promise<string> {
  const { shown, others } = await findStudies(model, places, signal);
  if (shown && !shown.textChanged && isOnText(shown.report, text)) return shown.folder;
  return shown || others.length > 0 ? `${places.study}-${Date.now().toString(36)}` : places.study;
}
