/** Calls on the series of any job. */
import type { Handlers } from '../../rpc/protocol.ts';
import { seriesContract } from '../sidecars/series.ts';
import type { Services } from './common.ts';

export { seriesContract };

export function seriesHandlers({ sidecars }: Services): Handlers<typeof seriesContract> {
  const reader = () => sidecars.reader('metrics');
  return {
    'series.list': (input, { signal }) => reader()('series.list', input, { signal }),
    'series.points': (input, { signal }) => reader()('series.points', input, { signal }),
    'series.curves': (input, { signal }) => reader()('series.curves', input, { signal }),
    'series.bands': (input, { signal }) => reader()('series.bands', input, { signal }),
    'series.overview': (input, { signal }) => reader()('series.overview', input, { signal }),
    'series.csv': (input, { signal }) => reader()('series.csv', input, { signal }),
  };
}
