/** Calls on the patterns that read series from a job's log. */
import type { Handlers } from '../../rpc/protocol.ts';
import { patternsContract } from '../sidecars/patterns.ts';
import type { Services } from './common.ts';

export { patternsContract };

export function patternsHandlers({ sidecars }: Services): Handlers<typeof patternsContract> {
  const reader = () => sidecars.reader('metrics');
  return {
    'patterns.get': (input, { signal }) => reader()('patterns.get', input, { signal }),
    'patterns.preview': (input, { signal }) => reader()('patterns.preview', input, { signal }),
    'patterns.save': (input, { signal }) => reader()('patterns.save', input, { signal }),
  };
}
