/** Reads the rows of single files back from a table's spools. */
import { Cells } from '../reading/cells.ts';
import { columnAt, framesOf, type Spool } from './spool.ts';

/** Returns the record's end. Without `into`, its cells are only passed over. */
function readRecord(frame: Buffer, at: number, columns: string[], into?: Cells): number {
  while (frame[at + 1]) {
    const end = frame.indexOf(0, at + 3);
    into?.set(columns[columnAt(frame, at)], frame.toString('utf8', at + 3, end));
    at = end;
  }
  return at + 2;
}

/** The blocks of these files' rows, in their stored order. `fileOf` says where an owner's rows are stored. */
export function* blocksOfFiles<Owner>(
  owners: Owner[],
  fileOf: (owner: Owner) => { spools: Spool[]; report: { path: string } },
): Generator<{ owner: Owner; shared: Cells; rows: Cells[] }> {
  const wanted = new Map<Spool, Map<string | undefined, Owner>>();
  for (const owner of owners) {
    const { spools, report } = fileOf(owner);
    for (const spool of spools)
      wanted.set(spool, (wanted.get(spool) ?? new Map<string, Owner>()).set(report.path, owner));
  }
  for (const [{ file, columns }, byLabel] of wanted)
    for (const frame of framesOf(file))
      for (let at = 0; at < frame.length; at++) {
        const [shared, rows] = [new Cells(), [] as Cells[]];
        at = readRecord(frame, frame.indexOf(0, at), columns, shared);
        const owner = byLabel.get(shared.get('source_file'));
        while (frame[at] === 0) {
          if (owner) rows.push(new Cells());
          at = readRecord(frame, at, columns, rows.at(-1));
        }
        if (owner) yield { owner, shared, rows };
      }
}
