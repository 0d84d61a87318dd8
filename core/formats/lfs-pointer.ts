/** A clone made without Git LFS holds a small pointer in the place of each large file. */
import { refusal } from '../system/errors.ts';
import { readSlice } from '../system/files.ts';

/** No pointer is longer. */
export const MAX_POINTER_BYTES = 1024;

export const isLfsPointer = (text: string): boolean =>
  text.length <= MAX_POINTER_BYTES && /^version https:\/\/(git-lfs|hawser)\S*\s+(ext-.*\s+)*oid /.test(text);

/** `content` is what the file should have held. */
export const lfsRefusal = (file: string, content: string): Error =>
  refusal(
    'lfs-pointer',
    `${file} is a Git LFS pointer, not the ${content}.`,
    'Run `git lfs pull` in its repository.',
  );

export function refuseLfsPointer(file: string, content: string): void {
  if (isLfsPointer(readSlice(file, 0, MAX_POINTER_BYTES + 1).toString())) throw lfsRefusal(file, content);
}
