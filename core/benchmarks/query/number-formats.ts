/** Finds the columns that say in which number format a result was measured. Rows that differ in one are not pooled. */
import type { Column } from '../store/tables.ts';

const NAME =
  /(?:^|[_.])(?:dtypes?|data_?type|compute_type|precision|quant|quantization|quantisation|type_[kv]|bits)$/i;

/** A precision with fractions is a classifier's score. */
export const numberFormatColumns = (columns: Column[]): string[] =>
  columns.flatMap(({ name, type }) => (NAME.test(name) && type !== 'DOUBLE' ? name : []));
