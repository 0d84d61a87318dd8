/** Reads a log only as far as its first point. */
import type { LogReader, Setting } from '../readers/reader.ts';

export interface LogStart {
  /** Null if it has no point, or cannot be read. */
  series: string | null;
  settings: Map<string, Setting>;
}

export function peek(file: string, reader: LogReader): LogStart {
  const start: LogStart = { series: null, settings: new Map() };
  const sink = {
    add(name: string): never {
      start.series ??= name;
      throw new Error('The first point has been read.');
    },
    setting: (name: string, value: Setting) => void start.settings.set(name, value),
    restart() {},
    fault() {},
  };
  try {
    reader.read({ file, offset: 0, isFinished: true }, sink);
  } catch {
    // What is wrong with a file is said when it is imported.
  }
  return start;
}
