/** The operators of a filter. They are apart from the schemas, so that the window can list them without loading zod. */

export const SQL_OPERATORS = {
  is: '=',
  'is not': 'IS DISTINCT FROM',
  '<': '<',
  '≤': '<=',
  '>': '>',
  '≥': '>=',
};
const COMPARISONS = Object.keys(SQL_OPERATORS) as (keyof typeof SQL_OPERATORS)[];
export const OPERATORS = [...COMPARISONS, 'contains', 'is empty', 'is not empty'] as const;
