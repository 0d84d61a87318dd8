/** The one IPC channel, and what the preload shows the page. Messages on it are the contract's, as strings. */

export const IPC_CHANNEL = 'anneal';

export interface DesktopBridge<DroppedFile> {
  send(message: string): void;
  onMessage(listener: (message: string) => void): void;
  /** Where a dropped file or folder lies on the disk; empty if it is not from there. */
  pathOf(file: DroppedFile): string;
}
