/** The first thing that an installed app runs, in the window's process and in a command's. */
import { useAppCopy } from '../system/app-copy.ts';
import { toProblem } from '../system/errors.ts';
import { appCopies, appRoot } from '../system/paths.ts';

/** Where no copy can be made the app still starts, since freeing a full disk may need it. */
export async function chooseAppRoot(warn: (message: string) => void): Promise<string> {
  try {
    return await useAppCopy(appRoot);
  } catch (error) {
    warn(
      `Anneal cannot keep a copy of itself in ${appCopies()}. ${toProblem(error).message} Until it can, ` +
        'closing an AppImage or upgrading Anneal may interrupt its jobs.',
    );
    return appRoot;
  }
}
