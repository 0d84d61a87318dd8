/** What a reader has to say of a file. The ingest reports a damaged record and reads on; other commands refuse it. */
import path from 'node:path';
import { refusal } from '../../system/errors.ts';

const MAX_LISTED = 20;

export class ReadWarnings {
  /** Something could not be read, or could be read in two ways. */
  readonly problems: { line: number | null; text: string }[] = [];
  /** Something was assumed, or skipped on purpose. */
  readonly notes = new Set<string>();
  /** How many more problems there were. */
  unlisted = 0;

  problem(text: string, line: number | null = null): void {
    if (this.problems.length < MAX_LISTED) this.problems.push({ line, text });
    else this.unlisted++;
  }

  note(text: string): void {
    if (this.notes.size < MAX_LISTED) this.notes.add(text);
  }

  add(other: ReadWarnings): this {
    for (const { text, line } of other.problems) this.problem(text, line);
    for (const note of other.notes) this.note(note);
    this.unlisted += other.unlisted;
    return this;
  }

  /** A damaged record. `recovery` says what becomes of it if the reading goes on. */
  malformed(line: number, reason: string, remedy: string, recovery?: string): void {
    const sentence = reason[0].toUpperCase() + reason.slice(1) + (recovery ? `, so ${recovery}` : '');
    this.problem(`${sentence}. ${remedy}`, line);
  }
}

export class StrictWarnings extends ReadWarnings {
  private readonly file: string;

  constructor(file: string) {
    super();
    this.file = file;
  }

  override malformed(line: number, reason: string, remedy: string): never {
    throw refusal('malformed-record', `${this.file}, line ${line}: ${reason}.`, remedy);
  }

  /** The notes and the lesser problems, each with the file's name. */
  list(): string[] {
    const name = path.basename(this.file);
    return [
      ...[...this.notes].map((note) => `${name}: ${note}`),
      ...this.problems.map(({ line, text }) => `${name}${line ? `, line ${line}` : ''}: ${text}`),
    ];
  }
}
