/** Tells someone who opened an AppImage from the desktop, and so sees no terminal, why a browser opens instead. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';

const TITLE = 'Anneal';

/** Resolves with the exit status, or with null if there is no such program. */
const tryProgram = (program: string, args: string[]): Promise<unknown> =>
  once(spawn(program, args, { stdio: 'ignore' }), 'exit').then(
    ([status]: unknown[]) => status,
    () => null,
  );

/** There is no Ctrl-C either, so closing the dialog ends the workbench. Resolves with whether that was done. */
export async function showNotice(notice: string, url: string): Promise<boolean> {
  // Without the address and its token, which other users could read in the dialog's arguments for as long as it is open.
  const withButton = `${notice}\n\nLeave this message open while you work. Runs go on without it.`;
  const button = 'Close the workbench';
  const dialogs = {
    zenity: ['--info', '--no-markup', `--title=${TITLE}`, `--ok-label=${button}`, `--text=${withButton}`],
    kdialog: ['--title', TITLE, '--ok-label', button, '--msgbox', withButton],
  };
  for (const [program, args] of Object.entries(dialogs)) {
    const status = await tryProgram(program, args);
    // Its button, or Escape.
    if (status === 0 || status === 1) return true;
  }
  await tryProgram('notify-send', [TITLE, `${notice}\n\n${url}`]);
  return false;
}
