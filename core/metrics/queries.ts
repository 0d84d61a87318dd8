/** What can be asked about the series of jobs, and the answers. Names are users' text, so they key only maps. */
import { z } from 'zod';
import type { Setting } from './readers/reader.ts';
import type { SeriesInfo } from './store/contents.ts';

export type { JobSeries, Points, SeriesInfo } from './store/contents.ts';

export const AXES = ['step', 'seconds', 'tokens'] as const;
export type Axis = (typeof AXES)[number];

/** Series in which other trainers count their tokens. */
export const TOKEN_SERIES = /^(train\/)?(tokens|tokens_seen|total_tokens|num_tokens|num_input_tokens_seen)$/;

export const drawingSchema = z.object({
  axis: z.enum(AXES).default('step'),
  /** The most that a curve may have. */
  points: z.int().min(8).max(10_000),
  /** TensorBoard's weight of a moving average, which here is taken before the thinning. */
  smoothing: z.number().min(0).max(0.9999).default(0),
  /** The part of the axis that is zoomed in on. */
  range: z.tuple([z.number(), z.number()]).optional(),
});
export type Drawing = z.infer<typeof drawingSchema>;

/** Logged points: all, or the lowest and the highest of each stretch, so that a spike stays. A job without the series or the axis has none. */
export interface DrawnCurve {
  id: string;
  name: string;
  x: Float64Array;
  y: Float64Array;
  /** At the same x. Absent without smoothing. */
  smoothed?: Float64Array;
  /** Such as "the lowest or highest of up to 64 points". Absent where none is left out. */
  eachPoint?: string;
}

/** Several runs as one curve: their mean, and the band from the lowest value to the highest. */
export interface Band {
  x: Float64Array;
  mean: Float64Array;
  low: Float64Array;
  high: Float64Array;
  /** How many of the group's runs have the series and the axis. */
  runs: number;
}

export type Final = Pick<SeriesInfo, 'last' | 'min' | 'max'>;

export interface RunFacts {
  id: string;
  settings: Map<string, Setting>;
  /** Of the series that were asked for. */
  finals: Map<string, Final>;
  /** The highest of any series but the GPUs'. */
  lastStep: number | null;
}

export interface Overview {
  /** The series that any of the runs has. */
  names: string[];
  runs: RunFacts[];
}
