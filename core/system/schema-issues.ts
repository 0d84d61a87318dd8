/** Says in plain words why a value does not fit its schema, so that zod's own text reaches no user. */
import type { z } from 'zod';

const TYPES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
};
const SIZE_UNITS: Record<string, string> = { string: ' characters', array: ' items' };

/** For the `error` option of `safeParse`. Each issue's message then goes on from the value's name: "must be a list". */
export function plainIssue(issue: z.core.$ZodRawIssue): string {
  const bound = (relation: string, limit: number | bigint, type: string) =>
    `must ${type in SIZE_UNITS ? 'have' : 'be'} ${relation} ${limit}${SIZE_UNITS[type] ?? ''}`;
  if (issue.input === undefined) return 'is missing';
  if (issue.code === 'invalid_type') return `must be ${TYPES[issue.expected] ?? 'an object'}`;
  if (issue.code === 'invalid_value') return `must be ${issue.values.map(String).join(' or ')}`;
  if (issue.code === 'too_small')
    return bound(issue.inclusive ? 'at least' : 'more than', issue.minimum, issue.origin);
  if (issue.code === 'too_big')
    return bound(issue.inclusive ? 'at most' : 'less than', issue.maximum, issue.origin);
  if (issue.code === 'unrecognized_keys') return `has the unknown key "${issue.keys[0]}"`;
  return 'does not have the expected form';
}
