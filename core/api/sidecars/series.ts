/** The questions about jobs' series that a sidecar answers. */
import { z } from 'zod';
import { byId } from '../../jobs/store/folder.ts';
import {
  drawingSchema,
  type Band,
  type DrawnCurve,
  type JobSeries,
  type Overview,
  type Points,
} from '../../metrics/queries.ts';
import { typed, type Contract } from '../../rpc/protocol.ts';

const ids = z.array(byId.shape.id);
const names = z.array(z.string());

export const seriesContract = {
  'series.list': { input: byId, output: typed<JobSeries>() },
  'series.points': { input: byId.extend({ name: z.string() }), output: typed<Points>() },
  /** A curve for each job and name, in that order. */
  'series.curves': { input: drawingSchema.extend({ ids, names }), output: typed<DrawnCurve[]>() },
  'series.bands': {
    input: drawingSchema.extend({ groups: z.array(ids), name: z.string() }),
    output: typed<Band[]>(),
  },
  /** A job that has gone, or cannot be read, has no facts. Its page says why. */
  'series.overview': { input: z.object({ ids, finals: names }), output: typed<Overview>() },
  'series.csv': { input: z.object({ ids, names: names.optional() }), output: z.string() },
} satisfies Contract;
