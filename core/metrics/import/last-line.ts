/**
 * A last line without a line end is either half written, or was saved so by an editor. One that looks whole is read.
 * Should it grow after all, the file is read again from its start.
 */
import { readSlice, statIfPresent } from '../../system/files.ts';
import type { LogFormat, Source } from '../readers/reader.ts';

const LOOKED_AT_BYTES = 1 << 16;

function hasAllCells(header: string, line: string): boolean {
  const cellsBy = (delimiter: string, text: string) => text.replace(/"[^"]*"/g, '').split(delimiter).length;
  const [delimiter] = [',', ';', '\t'].sort((a, b) => cellsBy(b, header) - cellsBy(a, header));
  return cellsBy(delimiter, line) >= cellsBy(delimiter, header);
}

const LOOKS_WHOLE: Partial<Record<LogFormat, (first: string, last: string) => boolean>> = {
  lightning: hasAllCells,
  lines: (_, last) => last.split('{').length === last.split('}').length,
};

function endsInWholeLine({ file, reader }: Source): boolean {
  const looksWhole = LOOKS_WHOLE[reader.format];
  try {
    const size = looksWhole && statIfPresent(file)?.size;
    if (!size) return false;
    const linesAt = (position: number) =>
      readSlice(file, position, LOOKED_AT_BYTES).toString('latin1').split('\n');
    const last = linesAt(Math.max(0, size - LOOKED_AT_BYTES)).at(-1);
    return !!last && looksWhole(linesAt(0).find((line) => line.trim() && !line.includes('sep=')) ?? '', last);
  } catch {
    // Its reader will say why.
    return false;
  }
}

export function withWholeLastLine(source: Source): Source {
  if (!endsInWholeLine(source)) return source;
  const { reader } = source;
  const read: typeof reader.read = (reading, sink) => reader.read({ ...reading, isFinished: true }, sink);
  return { ...source, option: 'to its end', reader: { ...reader, isRewritten: true, read } };
}
