/** The records of a whole JSON text. */
import { readJson } from './json.ts';
import type { Remarks } from './remarks.ts';

export const looseJson = (text: string, remarks: Remarks) =>
  Array.from(readJson(text, remarks, { exactNumbers: true }), ({ value }) => value);
