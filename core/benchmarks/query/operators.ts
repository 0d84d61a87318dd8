/** How a filter compares. Pure. */
export const OPERATORS = [
  'is',
  'is not',
  '<',
  '≤',
  '>',
  '≥',
  'contains',
  'is empty',
  'is not empty',
] as const;
