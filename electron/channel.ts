/** The IPC channels, and what the preload shows the page. */

/** Its messages are the contract's, as strings. */
export const IPC_CHANNEL = 'anneal';
/** It carries the routes that are chosen in the menu. */
export const MENU_CHANNEL = 'anneal-menu';

export interface DesktopBridge<DroppedFile> {
  send(message: string): void;
  onMessage(listener: (message: string) => void): void;
  onMenu(listener: (route: string) => void): void;
  /** Where a dropped file or folder lies on the disk; empty if it is not from there. */
  pathOf(file: DroppedFile): string;
}
