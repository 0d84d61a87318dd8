/** The menu's items that put the `anneal` command on the PATH and take it off. */
import { clipboard, dialog, type MenuItemConstructorOptions as Item } from 'electron';
import { addCommand, removeCommand, type Outcome } from '../core/system/command-on-path.ts';
import { toProblem } from '../core/system/errors.ts';

async function report(work: () => Outcome): Promise<void> {
  try {
    const { message, detail, toCopy } = work();
    const buttons = toCopy ? ['OK', 'Copy'] : ['OK'];
    const { response } = await dialog.showMessageBox({ type: 'info', message, detail, buttons });
    if (toCopy && response === 1) await clipboard.writeText(toCopy);
  } catch (error) {
    const { message, hint } = toProblem(error);
    await dialog.showMessageBox({ type: 'error', message, detail: hint });
  }
}

export const COMMAND_ITEMS: Item[] = [
  { label: 'Put the anneal command on the PATH', click: () => void report(addCommand) },
  { label: 'Remove the anneal command from the PATH', click: () => void report(removeCommand) },
];
