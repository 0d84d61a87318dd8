/** The cells of a whole CSV text. */
import { readCsv } from './csv.ts';
import type { Remarks } from './remarks.ts';

export const looseCsv = (text: string, remarks: Remarks) => ({
  rows: Array.from(readCsv(text, remarks).rows, ({ cells }) => cells),
});
