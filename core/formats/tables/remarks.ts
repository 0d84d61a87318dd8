/** What a lenient reader has to say of a file. */

const MOST = 20;

export class Remarks {
  /** Something could not be read, or could be read in two ways. */
  readonly problems: { line: number | null; text: string }[] = [];
  /** Something was assumed, or passed over on purpose. */
  readonly notes = new Set<string>();
  unlisted = 0;

  problem(text: string, line: number | null = null): void {
    if (this.problems.length < MOST) this.problems.push({ line, text });
    else this.unlisted++;
  }

  note(text: string): void {
    if (this.notes.size < MOST) this.notes.add(text);
  }
}

/** Gives the line of an offset, quickly as long as the offsets rise. */
export function lineFinder(text: string): (offset: number) => number {
  let [reached, line] = [0, 1];
  return (offset) => {
    if (offset < reached) [reached, line] = [0, 1];
    for (let end = text.indexOf('\n', reached); end >= 0 && end < offset; end = text.indexOf('\n', reached))
      [reached, line] = [end + 1, line + 1];
    return line;
  };
}
