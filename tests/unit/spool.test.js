import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import Papa from 'papaparse';
import { expect, test } from 'vitest';
import { appendAsCsv, quoted, SpoolWriter } from '../../core/benchmarks/store/spool.ts';
import { scratch } from '../support/scratch.js';

const cells = (fields) => new Map(Object.entries(fields));

function spoolOf(blocks) {
  const writer = new SpoolWriter(path.join(scratch(), 'rows'));
  for (const [shared, rows] of blocks) writer.add(cells(shared), rows.map(cells));
  return writer.finish(false);
}

function csvRows(spools, workload, columns) {
  const file = path.join(scratch(), 'rows.csv');
  appendAsCsv(spools, [{ file, workload, columns }], { encode: quoted });
  return Papa.parse(fs.readFileSync(file, 'utf8'), { delimiter: ',', newline: '\r\n' }).data.slice(0, -1);
}

test('any rows come back from spools, in any columns and for any workload', () => {
  const text = fc.string({ unit: fc.constantFrom(...'a1 ,"\n=-é😀'), minLength: 1 });
  const record = fc.dictionary(fc.constantFrom(...'abcde'), text);
  const workload = fc.constantFrom('x', 'y');
  const shared = fc.tuple(record, workload).map(([fields, name]) => ({ ...fields, workload: name }));
  const blocks = fc.array(fc.tuple(shared, fc.array(record, { minLength: 1, maxLength: 3 })), {
    maxLength: 4,
  });
  const columns = ['workload', 'e', 'c', 'a', 'absent'];
  fc.assert(
    fc.property(fc.tuple(blocks, blocks), fc.option(workload), (shards, wanted) => {
      const expected = shards
        .flat()
        .filter(([fields]) => wanted === null || fields.workload === wanted)
        .flatMap(([fields, rows]) =>
          rows.map((row) => columns.map((name) => row[name] ?? fields[name] ?? '')),
        );
      expect(csvRows(shards.map(spoolOf), wanted, columns)).toEqual(expected);
    }),
    { numRuns: 50 },
  );
});

test('the bytes are those that stored tables hold, and a spool that is cut off is refused', () => {
  const spool = spoolOf([[{ workload: 'x' }, [{ a: 'é' }]]]);
  expect(fs.readFileSync(spool.file, 'utf8')).toBe('\x0f\0\0\0' + '0\0\x01\x01x\0\0' + '\0\x01\x02é\0\0\n');
  fs.truncateSync(spool.file, 10);
  expect(() => csvRows([spool], null, ['a'])).toThrow('is cut off');
});
