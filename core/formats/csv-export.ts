/** CSV for spreadsheets. Pure, so the window can export without a round trip. */
import Papa from 'papaparse';

export type CsvValue = string | number | boolean | null | undefined;

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay numbers. */
export function toCsv(columns: string[], rows: CsvValue[][]): string {
  return Papa.unparse([columns, ...rows], { escapeFormulae: /^[=+\-@\t\r]/, newline: '\r\n' }) + '\r\n';
}
