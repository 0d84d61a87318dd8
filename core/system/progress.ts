/** Lets work that takes long report its progress. */

export interface Progress {
  text: string;
  /** Of that step; null where it cannot be told. */
  fraction: number | null;
}

export type ReportProgress = (text: string, fraction: number | null) => void;

export const describeProgress = ({ text, fraction }: Progress): string =>
  fraction === null ? text : `${Math.floor(100 * fraction)} %, ${text}`;

const INTERVAL_MS = 100;

/** A new step is reported at once, and its progress a few times a second. */
export function throttleProgress(emit: (progress: Progress) => void): ReportProgress {
  let last = { text: '', at: 0 };
  return (text, fraction) => {
    if (text === last.text && performance.now() - last.at < INTERVAL_MS) return;
    last = { text, at: performance.now() };
    emit({ text, fraction });
  };
}

/** Often enough to read as typing. */
const TEXT_INTERVAL_MS = 50;

/**
 * Joins pieces of text that come faster than a window can draw them. The first goes at once, and what is held back
 * goes with a later piece, or with `flush`.
 */
export function throttleText(emit: (text: string) => void) {
  let [held, sentAt] = ['', -Infinity];
  function flush(): void {
    if (!held) return;
    emit(held);
    [held, sentAt] = ['', performance.now()];
  }
  function write(piece: string): void {
    held += piece;
    if (performance.now() - sentAt >= TEXT_INTERVAL_MS) flush();
  }
  return { write, flush };
}
