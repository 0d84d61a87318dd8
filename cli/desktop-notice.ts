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

/** There is no Ctrl-C either, so the dialog's button ends the workbench. Resolves with whether it was pressed. */
export async function showNotice(notice: string, url: string): Promise<boolean> {
  const text = `${notice}\n\n${url}`;
  const withButton = `${text}\n\nLeave this message open while you work. Runs go on without it.`;
  const button = 'Close the workbench';
  const dialogs = {
    zenity: ['--info', '--no-markup', `--title=${TITLE}`, `--ok-label=${button}`, `--text=${withButton}`],
    kdialog: ['--title', TITLE, '--ok-label', button, '--msgbox', withButton],
  };
  for (const [program, args] of Object.entries(dialogs)) {
    const status = await tryProgram(program, args);
    if (status !== null) return status === 0;
  }
  await tryProgram('notify-send', [TITLE, text]);
  return false;
}
