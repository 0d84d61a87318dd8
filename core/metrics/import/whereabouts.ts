/** Whether the place that logs came from can be looked at again. */
import { statIfPresent } from '../../system/files.ts';
import { dropOf } from '../../system/paths.ts';

export const isUpload = (file: string): boolean => dropOf(file) !== null;

export function isGone(file: string): boolean {
  try {
    return statIfPresent(file) === null;
  } catch {
    return false;
  }
}
