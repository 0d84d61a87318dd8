/** The window asks before a call replaces a file. `ReplaceDialog` shows the question. */
import { cancellation, errorCode } from '../../core/system/errors.ts';
import { problemOf } from './attempt.ts';

export const replacing = $state<{ question?: { message: string; answer(agreed: boolean): void } }>({});

/** Makes the call so that it replaces nothing. If it would have to, the user is asked, and it is made again. */
export async function askingToReplace<Result>(
  work: (options: { askFirst: boolean; overwrite: boolean }) => Promise<Result>,
): Promise<Result> {
  try {
    return await work({ askFirst: true, overwrite: false });
  } catch (error) {
    if (errorCode(error) !== 'out-exists') throw error;
    const agreed = await new Promise<boolean>((answer) => {
      replacing.question = { message: problemOf(error).message, answer };
    });
    replacing.question = undefined;
    if (!agreed) throw cancellation();
    return work({ askFirst: false, overwrite: true });
  }
}
