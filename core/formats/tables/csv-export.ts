/** Writes CSV for spreadsheets. */
import Papa from 'papaparse';

export type CsvValue = string | number | boolean | null | undefined;

/** How text starts that a spreadsheet would run as a formula. */
export const FORMULA = /^[=+\-@\t\r]/;

/** Such text gets a leading apostrophe. Numbers stay numbers. */
export function toCsv(columns: string[], rows: CsvValue[][]): string {
  return Papa.unparse([columns, ...rows], { escapeFormulae: FORMULA, newline: '\r\n' }) + '\r\n';
}
